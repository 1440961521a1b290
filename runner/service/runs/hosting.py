"""Pull requests through a host's own program, `gh` or `glab`, with the login that the user has there."""

import json
import re
import shlex
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from runner.model.codec import Json
from runner.model.errors import Refused, RunnerError
from runner.model.text import decode_lossy, one_line

_TIMEOUT = 120
# Nobody is there to answer, and the output is read by code.
_UNATTENDED = {
    "GH_PROMPT_DISABLED": "1",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GLAB_CHECK_UPDATE": "false",
    "NO_COLOR": "1",
    "CLICOLOR_FORCE": "0",
}


class ProgramFailed(RunnerError):
    pass


class PullRequest(NamedTuple):
    number: str
    url: str
    is_draft: bool


class Proposal(NamedTuple):
    branch: str
    target: str
    title: str
    text: Path
    is_draft: bool


class Hosting(ABC):
    program: str

    def __init__(self, url: str, host: str | None, checkout: Path, environ: Mapping[str, str]) -> None:
        self._checkout, self._environ = checkout, environ
        self._repository = ["--repo", url] if host else []
        self.login_options = ["--hostname", host] if host else []

    @property
    def is_installed(self) -> bool:
        return shutil.which(self.program, path=self._environ.get("PATH")) is not None

    def check_login(self) -> None:
        self._run("auth", "status", *self.login_options)

    @abstractmethod
    def find(self, branch: str) -> PullRequest | None:
        """The open one."""

    @abstractmethod
    def create(self, proposal: Proposal) -> str:
        """Returns its address."""

    @abstractmethod
    def command_to_create(self, proposal: Proposal) -> str:
        """For a person to run."""

    @abstractmethod
    def make_draft(self, request: PullRequest) -> None: ...

    @abstractmethod
    def comment(self, request: PullRequest, text: Path) -> None: ...

    def _run(self, *arguments: str) -> str:
        name = " ".join([self.program, *arguments[:2]])
        try:
            done = subprocess.run(
                [self.program, *arguments],
                cwd=self._checkout,
                env={**self._environ, **_UNATTENDED},
                input=b"",
                capture_output=True,
                timeout=_TIMEOUT,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            why = error.strerror if isinstance(error, OSError) else f"no answer in {_TIMEOUT} seconds"
            raise ProgramFailed(f"`{name}` failed: {why}") from error
        if done.returncode:
            raise ProgramFailed(f"`{name}` failed: {one_line(decode_lossy(done.stderr or done.stdout), 600)}")
        return decode_lossy(done.stdout)

    def _list(self, *arguments: str) -> list[Json]:
        answer = self._run(*arguments, *self._repository)
        try:
            return list(json.loads(answer or "[]") or ())
        except ValueError:
            raise ProgramFailed(f"{self.program} gave no JSON: {one_line(answer)}") from None

    def _address_from(self, *arguments: str) -> str:
        answer = self._run(*arguments)
        addresses = re.findall(r"^\s*(https?://\S+)\s*$", answer, re.MULTILINE)
        if not addresses:
            raise ProgramFailed(f"{self.program} named no pull request: {one_line(answer)}")
        return str(addresses[-1])


class GitHub(Hosting):
    program = "gh"

    def find(self, branch: str) -> PullRequest | None:
        listed = self._list("pr", "list", f"--head={branch}", "--json=number,url,isDraft,isCrossRepository")
        own = (each for each in listed if not each["isCrossRepository"])
        return next((PullRequest(str(each["number"]), each["url"], each["isDraft"]) for each in own), None)

    def create(self, proposal: Proposal) -> str:
        return self._address_from(*self._arguments(proposal))

    def command_to_create(self, proposal: Proposal) -> str:
        return shlex.join([self.program, *self._arguments(proposal)])

    def make_draft(self, request: PullRequest) -> None:
        self._run("pr", "ready", request.number, "--undo", *self._repository)

    def comment(self, request: PullRequest, text: Path) -> None:
        self._run("pr", "comment", request.number, "--body-file", str(text), *self._repository)

    def _arguments(self, proposal: Proposal) -> list[str]:
        where = [*self._repository, "--head", proposal.branch, "--base", proposal.target]
        content = ["--title", proposal.title, "--body-file", str(proposal.text)]
        return ["pr", "create", *where, *content, *(["--draft"] if proposal.is_draft else [])]


class GitLab(Hosting):
    program = "glab"

    def find(self, branch: str) -> PullRequest | None:
        listed = self._list("mr", "list", f"--source-branch={branch}", "--output=json")
        own = (each for each in listed if each["source_project_id"] == each["target_project_id"])
        return next((PullRequest(str(each["iid"]), each["web_url"], each["draft"]) for each in own), None)

    def create(self, proposal: Proposal) -> str:
        return self._address_from(
            *self._arguments(proposal), "--description", proposal.text.read_text("utf-8")
        )

    def command_to_create(self, proposal: Proposal) -> str:
        text = f'"$(cat {shlex.quote(str(proposal.text))})"'
        return f"{shlex.join([self.program, *self._arguments(proposal)])} --description {text}"

    def make_draft(self, request: PullRequest) -> None:
        self._run("mr", "update", request.number, "--draft", "--yes", *self._repository)

    def comment(self, request: PullRequest, text: Path) -> None:
        self._run("mr", "note", request.number, "--message", text.read_text("utf-8"), *self._repository)

    def _arguments(self, proposal: Proposal) -> list[str]:
        where = [*self._repository, "--source-branch", proposal.branch, "--target-branch", proposal.target]
        draft = ["--draft"] if proposal.is_draft else []
        return ["mr", "create", *where, "--title", proposal.title, "--yes", *draft]


def hosting_of(url: str, checkout: Path, environ: Mapping[str, str]) -> Hosting:
    """The program that is logged in to the remote's host. Raises Refused."""
    url = re.sub(r"^(https?://)[^/]*@", r"\1", url)  # a password must reach no message
    found = re.match(r"\w+://(?:[^/@]*@)?([^/:]+)|(?:[^/@]+@)?([^/:]+):(?!//)", url)
    host = (found[1] or found[2]) if found else None
    named = [kind for kind in (GitHub, GitLab) if kind.__name__.lower() in (host or "")]
    candidates = [kind(url, host, checkout, environ) for kind in named or (GitHub, GitLab)]
    problems = []
    for hosting in (each for each in candidates if each.is_installed):
        try:
            hosting.check_login()
        except ProgramFailed as error:
            login = " ".join([hosting.program, "auth", "login", *hosting.login_options])
            problems.append(f"{error}. Fix: {login}")
        else:
            return hosting
    if problems:
        raise Refused(f"--pr needs a login for {host or url}. {' Or: '.join(problems)}")
    raise Refused(f"--pr needs {' or '.join(each.program for each in candidates)}, which is not installed")
