"""Which runs a change needs, from its facts and the results so far."""

import pytest
from msgspec.structs import replace

from runner.suites.cases import Case, Result
from runner.suites.plan_facts import PlanFacts
from runner.suites.planner import next_run
from runner.suites.raw_runs import Origin, PlannedRun, RawRun
from runner.suites.record import Combination

RESULTS = {"+": Result.PASSED, "-": Result.FAILED, "~": Result.SKIPPED, "!": Result.UNLOADED}


class Places:
    """Each test is alone in a file of its own name."""

    def file_of(self, case):
        return case.name

    def holds_tests(self, path):
        return path != "code"


CODE = PlanFacts(Places(), Places(), changed_code=frozenset({"code"}))
TESTS = PlanFacts(Places(), Places(), changed_tests=frozenset({"a"}))
BOTH = replace(CODE, changed_tests=TESTS.changed_tests)
ADDS = replace(BOTH, only_adds_tests=True)


def cases(words):
    return [Case("", word[1:], RESULTS[word[0]]) for word in words.split()]


def cached(facts, words):
    return replace(facts, cached_before=RawRun(PlannedRun(Combination.BEFORE, Origin.CACHE), cases(words)))


def plan(facts, has_hidden=False, **results):
    """A run gives "+passes -fails ~is_skipped !cannot_load", or "+a +b". A rerun's results follow a "|"."""
    runs = []
    while planned := next_run(facts, runs, has_hidden):
        assert len(runs) < 20
        given = results.get(planned.combination.replace("-", "_"), "+a +b").split("|")
        earlier = sum(run.planned.combination is planned.combination for run in runs)
        runs.append(RawRun(planned, cases(given[min(earlier, len(given) - 1)])))
    return ", ".join(describe(run.planned) for run in runs)


def describe(planned):
    words = [planned.combination]
    if planned.origin is not Origin.STEPS:
        words.append(planned.origin.name.lower())
    for name in ("without", "old_helpers"):
        if paths := getattr(planned, name):
            words += [name, *paths]
    return " ".join(words)


@pytest.mark.parametrize(
    "facts, expected",
    [
        (None, "ordinary"),
        (CODE, "ordinary, before"),
        (TESTS, "ordinary, before"),
        (BOTH, "ordinary, old-tests, before, old-code"),
        (ADDS, "ordinary, old-tests, old-code, before inferred"),
        (cached(CODE, "+a"), "ordinary, before cache"),
        (cached(ADDS, "+a"), "ordinary, old-tests, before cache, old-code"),
    ],
)
def test_the_runs_when_all_pass(facts, expected):
    assert plan(facts) == expected
    assert plan(facts, has_hidden=True) == f"{expected}, hidden"


@pytest.mark.parametrize("ordinary", ["+a -b", "+a !b", "~a", ""])
def test_nothing_follows_an_ordinary_run_that_did_not_pass(ordinary):
    assert plan(BOTH, has_hidden=True, ordinary=ordinary) == "ordinary"


@pytest.mark.parametrize("fault", [{"succeeded": False}, {"problem": "It is cut off."}])
def test_nothing_follows_failed_steps_or_a_damaged_report(fault):
    assert next_run(BOTH, [RawRun(PlannedRun(Combination.ORDINARY), cases("+a"), **fault)]) is None


def test_no_finding_rests_on_the_cache():
    assert plan(cached(CODE, "+a +gone")) == "ordinary, before"
    assert plan(cached(BOTH, "+a"), old_tests="+a -b") == "ordinary, old-tests, before, old-tests, old-code"


@pytest.mark.parametrize("results", [{"old_code": "+a +b +gone"}, {"old_code": "+a"}, {"old_tests": ""}])
def test_before_is_not_inferred_if_a_test_may_be_lost(results):
    assert plan(ADDS, **results) == "ordinary, old-tests, old-code, before"


def test_a_failure_of_an_old_form_is_confirmed_once():
    assert plan(BOTH, old_tests="-a +b") == "ordinary, old-tests, before, old-tests, old-code"
    assert plan(TESTS, before="-a +b") == "ordinary, before, before, control"


def test_a_file_that_stopped_others_is_left_out():
    assert plan(BOTH, old_tests="!a | -b") == (
        "ordinary, old-tests, before, old-tests without a, old-tests without a, old-code"
    )
    assert plan(BOTH, old_code="!b | +a").endswith("old-code, old-code without b")


@pytest.mark.parametrize("results", [{"old_tests": "!a +b"}, {"old_tests": "!code"}, {"old_code": "!a"}])
def test_no_file_is_left_out_if_that_can_show_nothing(results):
    assert plan(BOTH, **results) == "ordinary, old-tests, before, old-code"


def test_files_are_left_out_three_times_at_most():
    runs = plan(BOTH, before="+a +b +c +d +e", old_tests="!a | !b | !c | !d")
    assert runs.endswith("old-tests without a b, old-tests without a b c, old-code")


def test_old_code_without_a_report_is_tried_with_the_old_helpers():
    facts = replace(BOTH, changed_helpers=("helper",))
    assert plan(facts, old_code="").endswith("old-code, old-code old_helpers helper")


@pytest.mark.parametrize(
    "facts, results, needs_control",
    [
        (BOTH, {"before": "+a -b", "old_tests": "+a -b"}, True),
        (BOTH, {"before": "-a +b", "old_tests": "-a +b"}, True),
        (BOTH, {"before": "-a +b", "old_tests": "-a +b", "ordinary": "+b"}, False),
        (BOTH, {"before": "+a !c", "old_tests": "+a !c"}, True),
        (CODE, {"before": "+a -b"}, True),
        (BOTH, {"old_code": "-a +b"}, False),
        (replace(BOTH, must_prove=True), {"old_code": "-a +b"}, True),
    ],
)
def test_control_runs_if_something_rests_on_a_test_that_may_fail_in_any_copy(facts, results, needs_control):
    assert ("control" in plan(facts, **results)) == needs_control


def test_a_failure_on_the_old_code_is_confirmed_if_it_can_be_a_proof():
    assert plan(ADDS, old_code="-a +b") == "ordinary, old-tests, old-code, before inferred, old-code"
    assert plan(CODE, before="-a +b") == "ordinary, before, control, before"
    assert plan(CODE, before="-a +b", control="-a +b") == "ordinary, before, control"
    assert plan(replace(CODE, can_be_proven=False), before="-a +b") == "ordinary, before"
