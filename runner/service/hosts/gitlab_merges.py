"""The merge request that a GitLab CI job runs for."""

import re
from collections.abc import Mapping

from runner.service.hosts.host_api import Approval, HostApi, HostError, approved_digest, variable

TOKEN_VARIABLE = "FORMATION_GITLAB_TOKEN"  # a job's own token may not read a project's members
_DEVELOPER = 30  # the lowest role that may push
_TOKEN_USER = re.compile(r"(project|group)_\d+_bot.*|service_account_.*")


class MergeRequest:
    def __init__(self, environ: Mapping[str, str]) -> None:
        # The project that it is merged into. CI_PROJECT_ID may be a fork, where its author has every right.
        project = variable(environ, "CI_MERGE_REQUEST_PROJECT_ID")
        address = f"{variable(environ, 'CI_API_V4_URL')}/projects/{project}"
        self._api = HostApi(address, variable(environ, TOKEN_VARIABLE))
        self.number = variable(environ, "CI_MERGE_REQUEST_IID")

    def latest_approval(self) -> Approval | None:
        for note in self._api.items(f"/merge_requests/{self.number}/notes", "order_by=created_at&sort=desc&"):
            digest, author = approved_digest(note["body"]), note["author"]
            by_person = not note["system"] and not _TOKEN_USER.fullmatch(author["username"])
            if digest and by_person and self._may_write(author["id"]):
                return Approval(digest, author["username"])
        return None

    def _may_write(self, user: int) -> bool:
        try:
            member = self._api.call("GET", f"/members/all/{user}")
        except HostError as error:
            if error.status == 404:
                return False
            raise
        return bool(member["state"] == "active" and member["access_level"] >= _DEVELOPER)
