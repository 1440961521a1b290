"""`runner ci`: who can approve from a pull request, and the comment that it gets."""

import json
import time
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from runner.cli.ci import ci
from runner.service.hosts import github_runs, host_api
from runner.service.hosts.github_pulls import COMMENT_LIMIT

from support import host_server
from support.host_server import AUTHOR, PROJECT, PULL_REQUEST, TOKEN, WORKFLOW_USER, run

DIGEST, OTHER = "a1" * 32, "b2" * 32
APPROVE = f"/gate approve {DIGEST}"


class Host:
    def __init__(self, folder, state, address):
        self.folder, self.state, self.comments = folder, state, state["comments"]
        self.event = {"pull_request": {"number": PULL_REQUEST, "head": {"sha": "abc123"}}}
        self.event["pull_request"]["head"]["repo"] = {"full_name": "team/shop"}
        github = {"GITHUB_ACTIONS": "true", "GITHUB_API_URL": address, "GITHUB_REPOSITORY": "team/shop"}
        github |= {"GITHUB_TOKEN": TOKEN, "GITHUB_EVENT_PATH": str(folder / "event.json")}
        github |= {"GITHUB_RUN_ID": "9"}
        gitlab = {"GITLAB_CI": "true", "GITHUB_ACTIONS": None, "CI_API_V4_URL": f"{address}/api/v4"}
        gitlab |= {"CI_PROJECT_ID": "2"}
        gitlab |= {"CI_MERGE_REQUEST_PROJECT_ID": str(PROJECT), "CI_MERGE_REQUEST_IID": str(PULL_REQUEST)}
        self.variables = {"github": github, "gitlab": gitlab | {"FORMATION_GITLAB_TOKEN": TOKEN}}

    def run(self, *arguments, on="github"):
        (self.folder / "event.json").write_text(json.dumps(self.event))
        done = CliRunner().invoke(ci, arguments, env=self.variables[on], catch_exceptions=False)
        self.log = done.stderr
        return done.stdout

    def reply_to(self, *comment):
        self.event = {"issue": {"number": PULL_REQUEST}, "comment": host_server.github_comment(1, *comment)}
        self.run("rerun", "formation.yml")
        author, text = self.comments[-1]
        assert author == WORKFLOW_USER
        return text

    def comment(self, memorial, gate=None, result="failure"):
        run = self.folder / "runs" / "one"
        run.mkdir(parents=True, exist_ok=True)
        (run / "memorial.md").write_text(memorial)
        (run / "gate.json").write_text(json.dumps(gate))
        return self.run("comment", str(run.parent), "--job-result", result)


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    for module in (host_api, github_runs):
        monkeypatch.setattr(module, "time", SimpleNamespace(sleep=seconds.append, time=time.time))
    return seconds


@pytest.fixture
def host(tmp_path, waits):
    state = host_server.new_state()
    with host_server.serving(state) as address:
        yield Host(tmp_path, state, address)


both_hosts = pytest.mark.parametrize("on", ["github", "gitlab"])


@both_hosts
def test_the_latest_approval_of_someone_with_write_access_counts(host, on):
    chatter = [["reader", "Any news?"]] * 150
    host.comments += [
        ["maintainer", f"/gate approve {OTHER}"],
        *chatter,
        ["maintainer", f"{APPROVE}\r\nFine."],
    ]
    host.comments += [*chatter, ["stranger", f"/gate approve {OTHER}"]]
    assert host.run("approval", on=on) == f"digest={DIGEST}\napprover=maintainer\n"


@both_hosts
def test_nothing_else_approves(host, on):
    host.comments += [[author, APPROVE] for author in ("reader", "stranger", WORKFLOW_USER)]
    texts = [
        f"> {APPROVE}",
        f"I won't write\n{APPROVE}",
        "/gate approve",
        f"{APPROVE};id",
        "/gate approve all",
        APPROVE[:-1],
    ]
    host.comments += [["maintainer", text] for text in texts]
    assert host.run("approval", on=on) == ""


@both_hosts
@pytest.mark.parametrize(
    ("comment", "reason"),
    [
        (["maintainer", APPROVE, "edited"], "it was edited"),
        (["release-helper", APPROVE], "by a bot"),
        ([AUTHOR, APPROVE], "own author"),
    ],
)
def test_a_refused_approval_is_explained_and_hides_no_earlier_one(host, on, comment, reason):
    host.comments += [["maintainer", f"/gate approve {OTHER}"], comment]
    assert (host.run("approval", on=on), reason in host.log) == (
        f"digest={OTHER}\napprover=maintainer\n",
        True,
    )


def test_an_app_cannot_approve_in_a_persons_name(host):
    host.comments.append(["maintainer", APPROVE, "through an app"])
    assert (host.run("approval"), "through an app" in host.log) == ("", True)


def test_a_reaction_on_gitlab_is_no_edit(host):
    host.comments.append(["maintainer", APPROVE, "reacted to"])
    assert DIGEST in host.run("approval", on="gitlab")


ALLOWING = {"ci/shared.yaml": "\ufeffselfApproval: true\r\n"}


@both_hosts
@pytest.mark.parametrize(
    ("policy", "allowed"),
    [
        ("selfApproval: true", True),
        ("extends: ../ci/shared.yaml", True),
        ("extends: ../ci/shared.yaml\nselfApproval: false", False),
        ("extends: builtin:pull-request", False),
        ("extends: formation.yaml", False),
        ("extends: ../../ci/shared.yaml", False),
        ("selfApproval: [", False),
    ],
)
def test_the_author_approves_only_if_the_bases_policy_allows_it(host, on, policy, allowed):
    host.state["files"] = ALLOWING | {"my app/formation.yaml": policy}
    host.comments.append([AUTHOR, APPROVE])
    assert (DIGEST in host.run("approval", "--policy", "my app/formation.yaml", on=on)) == allowed


@both_hosts
def test_a_failure_of_the_server_or_a_short_rate_limit_loses_no_approval(host, on, waits):
    host.comments.append(["maintainer", APPROVE])
    limits = [(429, {"Retry-After": "7"}, ""), (403, {}, "You have exceeded a secondary rate limit")]
    host.state["failures"] = [(502, {}, ""), *limits]
    assert (DIGEST in host.run("approval", on=on), waits) == (True, [1, 7, 60])


@both_hosts
def test_a_host_that_does_not_answer_approves_nothing(host, on):
    host.comments.append(["maintainer", APPROVE])
    host.state["down"] = True
    assert host.run("approval", on=on) == ""


def test_gitlab_without_a_token_approves_nothing(host):
    host.comments.append(["maintainer", APPROVE])
    host.variables["gitlab"]["FORMATION_GITLAB_TOKEN"] = None
    assert host.run("approval", on="gitlab") == ""


def test_there_is_one_comment_and_a_copy_of_it_is_left_alone(host):
    host.comment("First report", {"verdict": "HOLD", "hold": {"digest": DIGEST}})
    first = host.comments[0][1]
    assert ("First report" in first, APPROVE in first, "**did not pass** for abc123" in first) == (True,) * 3
    host.comments.insert(0, ["stranger", first])
    host.comment("Second report", {"verdict": "PASS", "hold": {"digest": DIGEST}}, "success")
    (_, copy), (_, own) = host.comments
    assert (copy, "Second report" in own, APPROVE in own) == (first, True, False)


def test_a_long_report_is_cut_to_fit_and_a_false_digest_is_not_shown(host):
    host.comment("A line.\n" * 100_000, {"verdict": "HOLD", "hold": {"digest": "```@everyone"}})
    ((_, text),) = host.comments
    assert (len(text) <= COMMENT_LIMIT, "is cut here" in text, "everyone" in text) == (True, True, False)


def test_a_token_that_may_not_comment_is_an_error_except_for_a_fork(host):
    host.state["may_write"] = False
    with pytest.raises(host_api.HostError, match="403: Resource not accessible"):
        host.comment("A report")
    host.event["pull_request"]["head"]["repo"] = {"full_name": "stranger/shop"}
    assert "usual for a fork" in host.comment("A report")


def test_a_long_rate_limit_is_named_also_for_a_fork(host, waits):
    host.event["pull_request"]["head"]["repo"] = None
    limit = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 1800)}
    host.state["failures"] = [(403, limit, "")]
    with pytest.raises(host_api.HostError, match=r"rate limit, which ends in 1\d\d\d s"):
        host.comment("A report")
    assert waits == []


def test_an_approval_runs_the_newest_failed_run_again(host):
    host.comment("A report", {"verdict": "HOLD", "hold": {"digest": DIGEST}})
    host.state["runs"] = [run(8, "failure"), run(9, "failure")]
    assert (host.reply_to("maintainer", APPROVE), host.state["reruns"]) == ("The gate runs again: run 9", [9])


@pytest.mark.parametrize(
    ("author", "state", "reply"),
    [
        ("reader", {}, "no write access"),
        (AUTHOR, {}, "selfApproval"),
        ("maintainer", {"runs": []}, "came before the gate had judged"),
        ("maintainer", {"runs": [run(8, "failure"), run(9, None)]}, "came before the gate had judged"),
        ("maintainer", {"runs": [run(9, "success")]}, "passed already"),
        ("maintainer", {"state": "closed"}, "too late"),
        ("maintainer", {"runs": [run(9, "failure", expired=True)]}, "too old. Push a commit"),
        ("maintainer", {"failures": [(502, {}, "")] * 4}, "could not be checked"),
    ],
)
def test_a_comment_that_starts_nothing_gets_a_reply(host, author, state, reply):
    host.state |= {"runs": [run(9, "failure")]} | state
    assert (reply in host.reply_to(author, APPROVE), host.state["reruns"]) == (True, [])


def test_an_approval_of_earlier_findings_is_told_the_present_digest(host):
    host.comment("A report", {"verdict": "HOLD", "hold": {"digest": OTHER}})
    host.state["runs"] = [run(9, "failure")]
    assert (OTHER in host.reply_to("maintainer", APPROVE), host.state["reruns"]) == (True, [])


@pytest.mark.parametrize(
    ("others", "printed"),
    [
        ([run(7, "failure"), run(8, "success")], "result=success\n"),
        ([run(7, "success"), run(8, "failure")], "result=failure\n"),
        ([run(7, "success"), run(8, "cancelled")], ""),
        ([run(8, "success", display_title=f"Gate for #{PULL_REQUEST} into release")], ""),
        ([run(10, "success")], ""),
    ],
)
def test_only_the_last_result_for_the_same_commit_and_base_is_repeated(host, others, printed):
    host.state["runs"] = [*others, run(9, None)]
    assert host.run("earlier-result", "formation.yml") == printed


def test_no_result_is_repeated_if_the_host_does_not_answer(host):
    host.state |= {"runs": [run(8, "success"), run(9, None)], "down": True}
    assert host.run("earlier-result", "formation.yml") == ""
