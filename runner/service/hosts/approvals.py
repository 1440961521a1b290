"""Which comment approves a HOLD, on either host."""

import posixpath
import re
from collections.abc import Callable, Iterable
from typing import Protocol

from msgspec import Struct

from runner.document.parse import decode_text, parse
from runner.document.sources import BUILTIN
from runner.model.codec import Json
from runner.model.errors import InvalidDocument

APPROVE_COMMAND = "/gate approve"  # not /approve, which is one of GitLab's own quick actions
APPROVAL = re.compile(rf"{APPROVE_COMMAND} +`?([0-9a-f]{{64}})`?(?!\S)")


class Comment(Struct, frozen=True):
    text: str
    author: str
    data: Json  # as the host gives it


class ChangeRequest(Protocol):
    """A pull request or a merge request."""

    def comments(self) -> Iterable[Comment]:
        """The newest first."""

    def is_by_person(self, comment: Comment) -> bool: ...

    def is_by_writer(self, comment: Comment) -> bool: ...

    def is_by_author(self, comment: Comment) -> bool: ...

    def is_edited(self, comment: Comment) -> bool: ...

    def file_on_base(self, path: str) -> bytes | None: ...


def approved_digest(text: str) -> str | None:
    # At the very start, so that a quotation or an explanation of the command approves nothing.
    match = APPROVAL.match(text)
    return match[1] if match else None


def latest_approval(request: ChangeRequest, policy: str, tell: Callable[[str], object]) -> Comment | None:
    """`tell` is told why each later attempt does not count."""
    for comment in request.comments():
        if comment.text.startswith(APPROVE_COMMAND):
            why = refusal(request, comment, policy)
            if why is None:
                return comment
            tell(f"A comment by {comment.author} approves nothing: {why}.")
    return None


def refusal(request: ChangeRequest, comment: Comment, policy: str) -> str | None:
    """Why the comment is no approval. `policy` is the document's path in the repository."""
    if not approved_digest(comment.text):
        return f"`{APPROVE_COMMAND}` must be followed by all 64 characters of the digest"
    if not request.is_by_person(comment):
        return "it was written by a bot or through an app"
    if not request.is_by_writer(comment):
        return "its author has no write access"
    if request.is_edited(comment):  # others with enough rights can edit it too
        return "it was edited. Write a new one"
    if request.is_by_author(comment) and not _allows_self_approval(request, policy):
        return "it is by the change's own author, and the base's policy does not have `selfApproval: true`"
    return None


def _allows_self_approval(request: ChangeRequest, path: str) -> bool:
    """The host is asked for the policy, since a job's own files are the change's."""
    seen = set()
    while path not in seen and (data := request.file_on_base(path)) is not None:
        seen.add(path)
        try:
            keys = {key: item.value for key, item in parse(path, decode_text(path, data), []).entries.items()}
        except InvalidDocument:
            return False
        if "selfApproval" in keys:
            return keys["selfApproval"] is True
        parent = keys.get("extends")
        if not isinstance(parent, str) or parent.startswith(BUILTIN):
            return False
        path = posixpath.normpath(posixpath.join(posixpath.dirname(path), parent))
        if path.startswith(("/", "../")):
            return False
    return False
