"""Calling the API of a CI host."""

import json
import time
import urllib.error
import urllib.request
from collections.abc import Iterator, Mapping
from http.client import HTTPException
from itertools import count
from typing import Any

from msgspec import Struct

from runner.model.codec import Json
from runner.model.errors import Refused, RunnerError
from runner.model.text import one_line

RETRY_DELAYS = (1.0, 4.0, 15.0)
_LONGEST_WAIT = 120
_RATE_LIMIT_WAIT = 60  # what GitHub asks for, if its answer names no time
_PAGE_SIZE = 100
_TIMEOUT_SECONDS = 30


class HostError(RunnerError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class RateLimited(HostError):
    """It has no status, since GitHub's 403 would be taken for a lack of rights."""

    def __init__(self, call: str, seconds: float) -> None:
        super().__init__(f"{call} met the host's rate limit, which ends in {seconds:.0f} s")
        self.seconds = seconds


def variable(environ: Mapping[str, str], name: str) -> str:
    if not environ.get(name):
        raise Refused(f"{name} is not set. This command is for the workflows that `runner init --ci` writes")
    return environ[name]


class HostApi(Struct, frozen=True):
    address: str
    token: str

    def call(self, method: str, path: str, body: Json | None = None) -> Any:
        """Tries again after a failure of the network or the server, and after a short rate limit."""
        for delay in RETRY_DELAYS:
            try:
                return self._call_once(method, path, body)
            except RateLimited as error:
                if error.seconds > _LONGEST_WAIT:
                    raise
                time.sleep(max(delay, error.seconds))
            except HostError as error:
                if error.status and error.status < 500:
                    raise
                time.sleep(delay)
        return self._call_once(method, path, body)

    def find(self, path: str) -> Any:
        """None if there is no such thing."""
        try:
            return self.call("GET", path)
        except HostError as error:
            if error.status == 404:
                return None
            raise

    def items(self, path: str, query: str = "") -> Iterator[Json]:
        """The items of every page of a list."""
        for number in count(1):
            page = self.call("GET", f"{path}?{query}per_page={_PAGE_SIZE}&page={number}")
            yield from page
            if len(page) < _PAGE_SIZE:
                return

    def _call_once(self, method: str, path: str, body: Json | None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        headers = {"Accept": "application/json", "Content-Type": "application/json"}
        request = urllib.request.Request(self.address + path, data, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        try:
            with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
                return json.loads(response.read() or "null")
        except urllib.error.HTTPError as error:
            raise _explained(f"{method} {path}", error) from None
        except (OSError, ValueError, HTTPException) as error:
            raise HostError(f"{method} {path} failed: {error}") from None


def _explained(call: str, answer: urllib.error.HTTPError) -> HostError:
    try:
        message = one_line(str(json.load(answer)["message"]), 200)
    except (OSError, ValueError, HTTPException, LookupError, TypeError):
        message = answer.reason
    if answer.code in (403, 429):
        wait, reset = answer.headers.get("Retry-After", ""), answer.headers.get("X-RateLimit-Reset", "")
        if wait.isdecimal():
            return RateLimited(call, int(wait))
        if answer.headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
            return RateLimited(call, max(0, int(reset) - time.time()))
        if answer.code == 429 or "rate limit" in message.lower():
            return RateLimited(call, _RATE_LIMIT_WAIT)
    return HostError(f"{call} was answered with {answer.code}: {message}", answer.code)
