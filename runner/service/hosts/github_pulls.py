"""The pull request that a GitHub Actions job runs for."""

import re
from base64 import b64decode
from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from urllib.parse import quote

from runner.model.codec import Json
from runner.model.errors import Refused
from runner.service.hosts.approvals import APPROVAL, Comment
from runner.service.hosts.host_api import HostApi, variable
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
        self.api = HostApi(address, variable(environ, "GITHUB_TOKEN"))
        self._find = cache(self.api.find)
        self._event: Json = read_json(Path(variable(environ, "GITHUB_EVENT_PATH")))
        self.number = _number(self._event)
        head = table(self._event, "pull_request", "head")
        self.commit = str(head.get("sha", ""))
        self.is_from_fork = table(head, "repo").get("full_name") != repository
        self.run_id = environ.get("GITHUB_RUN_ID")
        server = environ.get("GITHUB_SERVER_URL", "https://github.com")
        self.run_address = f"{server}/{repository}/actions/runs/{self.run_id}"

    @cached_property
    def details(self) -> Json:
        """As it is now, which may be long after the event."""
        return table(self.api.call("GET", f"/pulls/{self.number}"))

    @property
    def starting_comment(self) -> Comment:
        """The one that started this job."""
        return _comment(table(self._event, "comment"))

    def comments(self) -> list[Comment]:
        return list(map(_comment, self.api.items(f"/issues/{self.number}/comments")))[::-1]

    def is_by_person(self, comment: Comment) -> bool:
        # An app that a person has authorised writes under that person's name.
        through_app = comment.data.get("performed_via_github_app")
        return table(comment.data, "user").get("type") == "User" and not through_app

    def is_by_writer(self, comment: Comment) -> bool:
        """A comment's own `author_association` will not do: a member may have read access only."""
        answer = table(self._find(f"/collaborators/{quote(comment.author, safe='')}/permission"))
        return answer.get("permission") in ("admin", "write")  # "maintain" is reported as "write"

    def is_by_author(self, comment: Comment) -> bool:
        return bool(comment.data["user"]["id"] == self.details["user"]["id"])

    def is_edited(self, comment: Comment) -> bool:
        return bool(comment.data["updated_at"] != comment.data["created_at"])

    def file_on_base(self, path: str) -> bytes | None:
        ref = quote(f"refs/heads/{self.details['base']['ref']}", safe="")
        file = table(self._find(f"/contents/{quote(path)}?ref={ref}"))
        return b64decode(file["content"]) if "content" in file else None

    def post(self, text: str) -> None:
        self.api.call("POST", f"/issues/{self.number}/comments", {"body": text})

    def post_report(self, text: str) -> None:
        """There is one report for a pull request, and each run replaces its text."""
        reports = self._reports()
        for report in reports:  # a POST that was tried again may have left two
            self.api.call("PATCH", f"/issues/comments/{report.data['id']}", {"body": _MARKER + text})
        if not reports:
            self.post(_MARKER + text)

    def reported_digest(self) -> str | None:
        """The one that the report on the present commit asks to approve."""
        for report in self._reports():
            if self.details["head"]["sha"] in report.text and (found := APPROVAL.search(report.text)):
                return found[1]
        return None

    def _reports(self) -> list[Comment]:
        # Anyone can copy the marker, and could then edit a comment that looks like the gate's.
        return [
            each
            for each in self.comments()
            if each.author == _WORKFLOW_USER and each.text.startswith(_MARKER)
        ]


def _comment(data: Json) -> Comment:
    return Comment(data.get("body") or "", table(data, "user").get("login", ""), data)


def _number(event: Json) -> int:
    if number := table(event, "pull_request").get("number") or table(event, "issue").get("number"):
        return int(number)
    # A merge queue's event names its pull request only in the name of its branch.
    if queued := _QUEUE_BRANCH.fullmatch(table(event, "merge_group").get("head_ref", "")):
        return int(queued[1])
    raise Refused("this job does not run for a pull request")
