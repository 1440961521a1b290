"""`runner ci`: who can approve from a pull request, and the comment that it gets."""

import json

import pytest
from click.testing import CliRunner

from runner.cli.ci import ci
from runner.service.hosts.github_pulls import COMMENT_LIMIT

from support import host_server
from support.host_server import PROJECT, PULL_REQUEST, TOKEN, WORKFLOW_USER

DIGEST, OTHER = "a1" * 32, "b2" * 32
APPROVE = f"/gate approve {DIGEST}"


class Host:
    def __init__(self, folder, state, address):
        self.folder, self.state, self.comments = folder, state, state["comments"]
        self.event = {"pull_request": {"number": PULL_REQUEST, "head": {"sha": "abc123"}}}
        github = {"GITHUB_ACTIONS": "true", "GITHUB_API_URL": address, "GITHUB_REPOSITORY": "team/shop"}
        github |= {"GITHUB_TOKEN": TOKEN, "GITHUB_EVENT_PATH": str(folder / "event.json")}
        gitlab = {"GITLAB_CI": "true", "GITHUB_ACTIONS": None, "CI_API_V4_URL": address, "CI_PROJECT_ID": "2"}
        gitlab |= {"CI_MERGE_REQUEST_PROJECT_ID": str(PROJECT), "CI_MERGE_REQUEST_IID": str(PULL_REQUEST)}
        self.variables = {"github": github, "gitlab": gitlab | {"FORMATION_GITLAB_TOKEN": TOKEN}}

    def run(self, *arguments, on="github"):
        (self.folder / "event.json").write_text(json.dumps(self.event))
        return CliRunner().invoke(ci, arguments, env=self.variables[on], catch_exceptions=False).stdout

    def comment(self, memorial, gate=None, result="failure"):
        run = self.folder / "runs" / "one"
        run.mkdir(parents=True, exist_ok=True)
        (run / "memorial.md").write_text(memorial)
        (run / "gate.json").write_text(json.dumps(gate))
        return self.run("comment", str(run.parent), "--job-result", result)


@pytest.fixture
def host(tmp_path):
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
    bot = WORKFLOW_USER if on == "github" else "project_1_bot_ab12"
    host.comments += [[author, APPROVE] for author in ("reader", "stranger", bot)]
    texts = [
        f"> {APPROVE}",
        f"I won't write\n{APPROVE}",
        "/gate approve",
        f"{APPROVE};id",
        "/gate approve all",
    ]
    host.comments += [["maintainer", text] for text in texts]
    assert host.run("approval", on=on) == ""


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


def test_a_token_that_may_not_comment_is_no_error(host):
    host.state["may_write"] = False
    assert "may not comment" in host.comment("A report")


@pytest.mark.parametrize(
    ("author", "conclusion", "reruns"),
    [("maintainer", "failure", [9]), ("reader", "failure", []), ("maintainer", "success", [])],
)
def test_only_an_approval_runs_the_newest_failed_run_again(host, author, conclusion, reruns):
    run = {"status": "completed", "conclusion": conclusion, "html_url": "a run"}
    host.state["runs"] = [run | {"id": 8}, run | {"id": 9}]
    host.event = {
        "issue": {"number": PULL_REQUEST},
        "comment": host_server.github_comment(1, author, APPROVE),
    }
    host.run("rerun", "formation.yml")
    assert host.state["reruns"] == reruns
