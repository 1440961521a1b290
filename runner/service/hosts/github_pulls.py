"""The pull request that a GitHub Actions job runs for."""

import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from runner.model.codec import Json
from runner.model.errors import Refused
from runner.service.hosts.host_api import Approval, HostApi, HostError, approved_digest, variable
from runner.service.setup.project_files import table
from runner.store.files import read_json

COMMENT_LIMIT = 65_536
_MARKER = "<!-- formation-runner -->\n"
_WORKFLOW_USER = "github-actions[bot]"
_QUEUE_BRANCH = re.compile(r"refs/heads/gh-readonly-queue/.+/pr-(\d+)-[0-9a-f]+")


class PullRequest:
    def __init__(self, environ: Mapping[str, str]) -> None:
        repository = variable(environ, "GITHUB_REPOSITORY")
        address = f"{variable(environ, 'GITHUB_API_URL')}/repos/{repository}"
        self._api = HostApi(address, variable(environ, "GITHUB_TOKEN"))
        self._event: Json = read_json(Path(variable(environ, "GITHUB_EVENT_PATH")))
        self.number = _number(self._event)
        self.commit = str(table(self._event, "pull_request", "head").get("sha", ""))
        server = environ.get("GITHUB_SERVER_URL", "https://github.com")
        self.run_address = f"{server}/{repository}/actions/runs/{environ.get('GITHUB_RUN_ID')}"

    def latest_approval(self) -> Approval | None:
        approvals = map(self._approval_in, reversed(self._comments()))
        return next(filter(None, approvals), None)

    def post_report(self, text: str) -> None:
        """There is one comment for a pull request, and each run replaces its text."""
        body = {"body": _MARKER + text}
        for comment in self._comments():
            # Anyone can copy the marker, and could then edit a comment that looks like the gate's.
            if table(comment, "user").get("login") == _WORKFLOW_USER and comment["body"].startswith(_MARKER):
                self._api.call("PATCH", f"/issues/comments/{comment['id']}", body)
                return
        self._api.call("POST", f"/issues/{self.number}/comments", body)

    def rerun_after_approval(self, workflow: str) -> str:
        """Says what was done about the comment that started this job."""
        if not self._approval_in(table(self._event, "comment")):
            return "The comment is no approval: it needs a digest, and an author with write access."
        head = self._api.call("GET", f"/pulls/{self.number}")["head"]
        query = f"event=pull_request&head_sha={head['sha']}&branch={quote(head['ref'], safe='')}"
        runs = self._api.call("GET", f"/actions/workflows/{quote(workflow)}/runs?{query}")["workflow_runs"]
        if not runs:
            raise HostError(f"{workflow} has no run for the commit {head['sha']}")
        run = max(runs, key=lambda each: each["id"])
        if run["status"] != "completed":
            raise HostError("the gate is still running. If it ends with HOLD, run its failed job again")
        if run["conclusion"] == "success":
            return "The gate has passed already."
        self._api.call("POST", f"/actions/runs/{run['id']}/rerun-failed-jobs", {})
        return f"The gate runs again: {run['html_url']}"

    def _comments(self) -> list[Json]:
        return list(self._api.items(f"/issues/{self.number}/comments"))

    def _approval_in(self, comment: Json) -> Approval | None:
        digest, user = approved_digest(comment.get("body")), table(comment, "user")
        if digest and user.get("type") == "User" and self._may_write(user["login"]):
            return Approval(digest, user["login"])
        return None

    def _may_write(self, login: str) -> bool:
        """A comment's own `author_association` will not do: a member may have read access only."""
        try:
            answer = self._api.call("GET", f"/collaborators/{quote(login, safe='')}/permission")
        except HostError as error:
            if error.status == 404:
                return False
            raise
        return answer["permission"] in ("admin", "write")  # "maintain" is reported as "write"


def _number(event: Json) -> int:
    if number := table(event, "pull_request").get("number") or table(event, "issue").get("number"):
        return int(number)
    # A merge queue's event names its pull request only in the name of its branch.
    if queued := _QUEUE_BRANCH.fullmatch(table(event, "merge_group").get("head_ref", "")):
        return int(queued[1])
    raise Refused("this job does not run for a pull request")
