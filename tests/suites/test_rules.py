"""The findings, from recorded results alone."""

import json

import pytest
from msgspec.structs import replace

from runner.model.codec import decode, encode
from runner.model.errors import Refused
from runner.suites import finding_rules
from runner.suites.cases import Case, Result, dump_cases
from runner.suites.facts import ChangeFacts, FileChange, Source, Sources
from runner.suites.findings import FindingKind, hold_digest
from runner.suites.judgement import judge, record_failures
from runner.suites.record import VERSION, Combination, SuiteRecord, SuiteRun

from support.suites import Host, found

RESULTS = {"+": Result.PASSED, "-": Result.FAILED, "~": Result.SKIPPED}
BOTH = ChangeFacts(True, True, (FileChange("test_a.py", "old", "new", True),))


@pytest.fixture
def cells(tmp_path):
    return Cells(Host(tmp_path, "", {}))


class Cells:
    def __init__(self, host):
        self.host, self.records = host, []

    def add(self, change=BOTH, old=None, new=None, succeeded=True, **runs):
        """A run is written as "+passes -fails ~is_skipped", and a rerun follows a "|"."""
        store = self.host.store
        stored = []
        for name, text in runs.items():
            for words in text.split("|"):
                cases = [Case("m", word[1:], RESULTS[word[0]], f"{name} says so") for word in words.split()]
                stored.append(
                    SuiteRun(Combination(name.replace("_", "-")), succeeded, store(dump_cases(cases)))
                )
        sides = [
            {
                f"m::{name}": Source("test_a.py", 1, 2, name, f"def {name}():\n    {body}")
                for name, body in side.items()
            }
            for side in (old or {}, new or {})
        ]
        record = SuiteRecord(
            VERSION, tuple(stored), change=store(change.dump(str)), sources=store(Sources(*sides).dump(str))
        )
        self.records.append(decode(SuiteRecord, json.loads(json.dumps(encode(record)))))
        return self

    def judge(self, revisions=None):
        return judge(self.records, self.host.evidence.__getitem__, revisions or {})


@pytest.mark.parametrize(
    "before, old_tests, old_code, ordinary, kind",
    [
        ("+t", "+t", "+t", "+t", None),
        ("+t", "+t", "-t", "+t", None),
        ("-t", "+t", "-t", "+t", None),
        ("~t", "~t", "", "", None),
        ("+t", "-t", "+t", "+t", "concealed"),
        ("+t", "-t", "", "", "concealed"),
        ("+t", "-t", "~t", "~t", "concealed"),
        ("+t", "~t", "+t", "~t", "concealed"),
        ("+t", "", "+t", "", "concealed"),
        ("+t", "-t", "-t", "+t", "restated"),
        ("", "-t", "-t", "+t", "restated"),
        ("-t", "-t", "+t", "+t", "greened"),
        ("-t", "-t", "", "", "greened"),
        ("~t", "-t", "~t", "+t", "greened"),
        ("+t", "+t", "", "", "dropped"),
        ("+t", "+t", "~t", "~t", "dropped"),
        ("+t", "-t | +t", "+t", "+t", "flaky"),
        ("", "", "+t", "+t", "unproven"),
    ],
)
def test_each_history_of_a_test(cells, before, old_tests, old_code, ordinary, kind):
    runs = {"ordinary": ordinary, "before": before, "old_tests": old_tests, "old_code": old_code}
    judgement = cells.add(**{name: f"+other {text}" for name, text in runs.items()}).judge()
    assert found(judgement) == ({"t": kind} if kind else {})
    assert all(each.holds == (kind not in ("flaky", "unproven")) for each in judgement.findings)
    assert not judgement.failures


def test_a_flaky_result_does_not_excuse_removing_the_test(cells):
    judgement = cells.add(ordinary="+a", before="+a +t", old_tests="+a -t | +a +t", old_code="+a").judge()
    assert [each.kind for each in judgement.findings] == ["dropped", "flaky"]


@pytest.mark.parametrize(
    "old, new, kind",
    [
        ("assert total([10], 10) == 9", "assert  total([10], 10) == 9", None),
        ("assert total([10], 10) == 9", "result = total([10], 10)\n    assert result == 9", None),
        ("assert total([10], 10) == 9", "assert total([1, 2]) == 3", "dropped"),
    ],
)
def test_a_renamed_test_is_known_by_its_text(cells, old, new, kind):
    change = replace(BOTH, code_changed=False, source_changed=False)
    judgement = cells.add(change, {"a": old}, {"b": new}, ordinary="+b", before="+a").judge()
    assert found(judgement) == ({"a": kind} if kind else {})
    assert (judgement.counts.added, judgement.counts.removed) == (bool(kind), bool(kind))


def test_renumbered_cases_are_no_finding_but_fewer_are(cells):
    old, new = "+t[1] +t[2] +u[1] +u[2]", "+t[3] +t[4] +u[3]"
    assert found(cells.add(ordinary=new, before=old, old_tests=old, old_code=new).judge()) == {
        "u[2]": "dropped"
    }


def test_a_test_that_moves_between_shards_is_no_finding(cells):
    cells.add(ordinary="+a +b", before="+a", old_tests="+b", old_code="+c")
    cells.add(ordinary="+c", before="+b +c", old_tests="+a +c", old_code="+a +b")
    judgement = cells.judge()
    assert (judgement.findings, judgement.counts.run) == ((), 3)


def test_a_test_that_is_skipped_only_where_it_fails_is_concealed(cells):
    cells.add(ordinary="+a +t", before="+a +t", old_tests="+a +t", old_code="+a +t")
    cells.add(ordinary="+a ~t", before="+a +t", old_tests="+a -t", old_code="+a ~t")
    assert found(cells.judge()) == {"t": "concealed"}


def test_tests_after_a_failure_that_stops_the_runner_have_not_failed(cells):
    texts = {"edited": "1", "same": "2"}
    new = "+t +edited +same"
    cells.add(BOTH, texts, texts | {"edited": "3"}, ordinary=new, before=new, old_tests="-t", old_code=new)
    assert found(cells.judge()) == {"t": "concealed", "edited": "unchecked"}


def test_a_record_without_a_needed_run_is_unchecked(cells):
    assert (
        found(cells.add(ordinary="+a", before="+a").judge())["the old tests on the new code"] == "unchecked"
    )


@pytest.mark.parametrize(
    "ordinary, failure",
    [
        ("", "No test ran."),
        ("~a", "No test ran: all were skipped."),
        ("+a -b", "The steps succeeded, but their report has 1 failure: m::b."),
    ],
)
def test_the_ordinary_run_breaks_the_rule(cells, ordinary, failure):
    assert cells.add(ordinary=ordinary).judge().failures == (failure,)
    assert record_failures(cells.records[0], cells.host.evidence.__getitem__) == [failure]


def test_a_record_of_an_unknown_version_never_passes(cells):
    cells.add(ordinary="+a", before="+a", old_tests="+a", old_code="+a")
    cells.records[0] = replace(cells.records[0], version=VERSION + 1)
    assert "cannot judge" in cells.judge().failures[0]


def test_a_run_is_judged_by_the_revisions_that_it_began_with(cells, monkeypatch):
    first = next(rule for rule in finding_rules.FINDING_RULES if rule.kind is FindingKind.DROPPED)
    later = replace(first, revision=8, holds=False)
    monkeypatch.setattr(finding_rules, "FINDING_RULES", [later, *finding_rules.FINDING_RULES])
    cells.add(ordinary="+a", before="+a +t", old_tests="+a +t", old_code="+a")
    for revisions, holds in (
        ({}, True),
        ({"dropped": 1}, True),
        (finding_rules.current_finding_revisions(), False),
    ):
        assert [each.holds for each in cells.judge(revisions).findings] == [holds]
    for unknown in ({"dropped": 9}, {"newer": 1}):
        with pytest.raises(Refused, match="later release"):
            cells.judge(unknown)


def test_every_kind_of_finding_is_registered():
    assert set(finding_rules.current_finding_revisions()) == set(FindingKind)


def test_the_digest_covers_what_a_person_saw_and_nothing_else(cells):
    cells.add(BOTH, {"t": "1"}, {"t": "2"}, ordinary="+t", before="+t", old_tests="-t", old_code="-t")
    [finding] = cells.judge().findings
    digest = hold_digest([finding])
    warning = replace(finding, kind=FindingKind.FLAKY, holds=False)
    assert hold_digest([replace(finding, line=9, failure="other"), warning]) == digest
    assert all(hold_digest([replace(finding, **{name: "x"})]) != digest for name in ("test", "old", "new"))


def test_folded_findings_still_count_in_the_digest(tmp_path):
    def dropped(names):
        cases = " ".join(f"+{name}" for name in names)
        runs = {"ordinary": "+a", "before": f"+a {cases}", "old_tests": f"+a {cases}", "old_code": "+a"}
        return Cells(Host(tmp_path, "", {})).add(**runs).judge().findings

    for pattern, shown in (("t[{}]", 1), ("t{}", 201)):
        names = [pattern.format(number) for number in range(1000, 1300)]
        findings = dropped(names)
        assert len(findings) == shown
        assert hold_digest(findings) != hold_digest(dropped([*names[:-1], pattern.format(9999)]))


@pytest.mark.parametrize(
    "change, old_code, is_proven",
    [
        (BOTH, "-t | -t", True),
        (BOTH, "-t", False),
        (BOTH, "-t | +t", False),
        (replace(BOTH, only_documentation=True), "-t | -t", False),
    ],
)
def test_a_proof_fails_twice_on_code_that_could_affect_it(cells, change, old_code, is_proven):
    cells.add(change, ordinary="+a +t", before="+a", old_tests="+a", old_code=old_code)
    assert cells.judge(finding_rules.current_finding_revisions()).proven == (("m::t",) if is_proven else ())


def test_a_stored_run_keeps_its_proof_and_needs_no_more_evidence(cells):
    cells.add(old={"gone": "1"}, ordinary="+a +t", before="+a ~gone", old_tests="+a ~gone", old_code="+a -t")
    assert (cells.judge().proven, found(cells.judge())) == (("m::t",), {})
    assert found(cells.judge(finding_rules.current_finding_revisions())) == {"gone": "unchecked"}
