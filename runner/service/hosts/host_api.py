"""Calling the REST API of a CI host, and the comment that approves a HOLD on either."""

import json
import re
import urllib.error
import urllib.request
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

from msgspec import Struct

from runner.model.codec import Json
from runner.model.errors import Refused, RunnerError

APPROVE_COMMAND = "/gate approve"  # not /approve, which is one of GitLab's own quick actions
# At the very start, so that a quotation or an explanation of the command approves nothing.
_APPROVAL = re.compile(rf"{APPROVE_COMMAND} +`?([0-9a-f]{{8,64}})`?(?!\S)")
_PAGE_SIZE = 100
_TIMEOUT_SECONDS = 30


class Approval(Struct, frozen=True):
    digest: str
    approver: str


class HostError(RunnerError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def approved_digest(comment: str | None) -> str | None:
    match = _APPROVAL.match(comment or "")
    return match[1] if match else None


def variable(environ: Mapping[str, str], name: str) -> str:
    if not environ.get(name):
        raise Refused(f"{name} is not set. This command is for the workflows that `runner init --ci` writes")
    return environ[name]


class HostApi(Struct, frozen=True):
    address: str
    token: str

    def call(self, method: str, path: str, body: Json | None = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        headers = {"Accept": "application/json", "Content-Type": "application/json"}
        request = urllib.request.Request(self.address + path, data, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        try:
            with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
                return json.loads(response.read() or "null")
        except urllib.error.HTTPError as error:
            raise HostError(
                f"{method} {path} was answered with {error.code} {error.reason}", error.code
            ) from None
        except (OSError, ValueError) as error:
            raise HostError(f"{method} {path} failed: {error}") from None

    def items(self, path: str, query: str = "") -> Iterator[Json]:
        """The items of every page of a list."""
        for number in count(1):
            page = self.call("GET", f"{path}?{query}per_page={_PAGE_SIZE}&page={number}")
            yield from page
            if len(page) < _PAGE_SIZE:
                return
