"""The merge request that a GitLab CI job runs for."""

from base64 import b64decode
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from urllib.parse import quote

from runner.model.codec import Json
from runner.service.hosts.approvals import Comment
from runner.service.hosts.host_api import HostApi, HostError, variable
from runner.service.setup.project_files import table

TOKEN_VARIABLE = "FORMATION_GITLAB_TOKEN"  # a job's own token may not read a project's members
_DEVELOPER = 30  # the lowest role that may push
_EDITOR_QUERY = "query($id: NoteID!) { note(id: $id) { lastEditedBy { id } } }"


class MergeRequest:
    def __init__(self, environ: Mapping[str, str]) -> None:
        address = variable(environ, "CI_API_V4_URL").removesuffix("/v4")
        self._api = HostApi(address, variable(environ, TOKEN_VARIABLE))
        self._find = cache(self._api.find)
        # The project that it is merged into. CI_PROJECT_ID may be a fork, where its author has every right.
        self._project = f"/v4/projects/{variable(environ, 'CI_MERGE_REQUEST_PROJECT_ID')}"
        self._path = f"{self._project}/merge_requests/{variable(environ, 'CI_MERGE_REQUEST_IID')}"

    @cached_property
    def _details(self) -> Json:
        return table(self._api.call("GET", self._path))

    def comments(self) -> Iterator[Comment]:
        for note in self._api.items(f"{self._path}/notes", "order_by=created_at&sort=desc&"):
            if not note["system"]:
                yield Comment(note["body"], note["author"]["username"], note)

    def is_by_person(self, comment: Comment) -> bool:
        """A name says nothing: a service account can have any."""
        return table(self._find(f"/v4/users/{comment.data['author']['id']}")).get("bot") is False

    def is_by_writer(self, comment: Comment) -> bool:
        member = self._find(f"{self._project}/members/all/{comment.data['author']['id']}")
        return bool(member and member["state"] == "active" and member["access_level"] >= _DEVELOPER)

    def is_by_author(self, comment: Comment) -> bool:
        return bool(comment.data["author"]["id"] == self._details["author"]["id"])

    def is_edited(self, comment: Comment) -> bool:
        if comment.data["updated_at"] == comment.data["created_at"]:
            return False
        # A reaction also sets that time. Only GraphQL tells it from an edit.
        variables = {"id": f"gid://gitlab/Note/{comment.data['id']}"}
        answer = self._api.call("POST", "/graphql", {"query": _EDITOR_QUERY, "variables": variables})
        note = table(answer, "data", "note")
        if "lastEditedBy" not in note or answer.get("errors"):
            raise HostError(f"GitLab did not say whether the comment by {comment.author} was edited")
        return note["lastEditedBy"] is not None

    def file_on_base(self, path: str) -> bytes | None:
        ref = quote(f"refs/heads/{self._details['target_branch']}", safe="")
        file = self._find(f"{self._project}/repository/files/{quote(path, safe='')}?ref={ref}")
        return b64decode(file["content"]) if file else None
