"""From a project's toolchains to the keys of a document."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from runner.git.command import ask_git
from runner.languages import MANIFESTS
from runner.languages.file_kinds import TEST_CONFIGURATION
from runner.model.caches import is_cache
from runner.model.codec import Json
from runner.service.setup.detection import submodule_steps, toolchains_of
from runner.service.setup.project_files import ProjectFiles, path_pattern
from runner.service.setup.toolchains import Check, Command, Toolchain

NO_TESTS = "echo 'Put your test command here.'; exit 1"


class Policy(Struct, frozen=True):
    """What to run in a project. Of checks that are alternatives, the first is used."""

    toolchains: tuple[Toolchain, ...]
    checkout: tuple[Command, ...]  # steps that complete the checkout
    test_settings: tuple[str, ...]  # the files that decide which tests run, with the manifests

    @property
    def protect(self) -> tuple[str, ...]:
        """A task may edit a manifest, since a gate with `tests` judges its scripts and settings."""
        if any(check.report for _, check in self.chosen()):
            return tuple(name for name in self.test_settings if name not in MANIFESTS)
        return self.test_settings

    def chosen(self) -> Iterator[tuple[Toolchain, Check]]:
        for toolchain in self.toolchains:
            for alternatives in toolchain.alternatives():
                yield toolchain, alternatives[0]

    def install_steps(self) -> list[Json | str]:
        commands = list(self.checkout)
        commands += [command for toolchain in self.toolchains for command in toolchain.install]
        commands += [command for _, check in self.chosen() for command in check.install]
        return [command.as_step() for command in commands]

    def pipeline_steps(self) -> list[Json | str]:
        steps = self.install_steps()
        for _, check in self.chosen():
            command = replace(check.command, cmd=check.without_report or check.command.cmd)
            steps += [each.as_step() for each in (*check.build, command)]
        if not self.toolchains:
            steps.append(NO_TESTS)
        return steps

    def verifiers(self, compare: str, agent: str | None = "checks") -> list[Json]:
        """`compare` names the change for `git diff`. With no `agent`, the document's own judges."""
        verifiers = [self._verifier(toolchain, check) for toolchain, check in self.chosen()]
        if not verifiers:
            verifiers.append({"name": "tests", "steps": [NO_TESTS]})
        # A gate needs two verifiers, whichever paths a change touches.
        always = sum("paths" not in verifier for verifier in verifiers)
        verifiers += _generic_verifiers(compare)[: max(0, 2 - always)]
        if agent:
            return [{"name": verifier["name"], "agent": agent} | verifier for verifier in verifiers]
        return verifiers

    @property
    def one_at_a_time(self) -> bool:
        """Whether a build could remove files while another verifier of its project reads them."""
        return any(
            check.build and not check.only_new and len(toolchain.alternatives()) > 1
            for toolchain, check in self.chosen()
        )

    def _verifier(self, toolchain: Toolchain, check: Check) -> Json:
        words = [check.name]
        if sum(each.folder == toolchain.folder for each in self.toolchains) > 1:
            words.insert(0, toolchain.language)
        if toolchain.folder != ".":
            words.insert(0, re.sub(r"[^a-z0-9]+", "-", toolchain.folder.lower()).strip("-") or "project")
        verifier: Json = {"name": "-".join(words)}
        if toolchain.paths:
            verifier["paths"] = list(toolchain.paths)
        if check.report:
            tests: Json = {} if check.report == "junit" else {"format": check.report}
            if check.excuses_failures:
                tests["excuse"] = ["preexisting"]
            verifier["tests"] = tests or True
        if check.only_new:
            verifier["onlyNew"] = True
        return verifier | {"steps": [command.as_step() for command in check.steps]}


def _generic_verifiers(compare: str) -> list[Json]:
    conflicts = "git -c core.whitespace=-trailing-space,-space-before-tab diff --check"
    return [
        {"name": "whitespace", "steps": [{"cmd": f"git diff --check {compare}", "allowFail": True}]},
        {"name": "conflicts", "steps": [f"{conflicts} {compare}"]},
    ]


def detect_policy(directory: Path, environ: Mapping[str, str]) -> Policy:
    """Reads files, and runs nothing but git."""
    files = ProjectFiles.read(directory, environ)
    test_settings = tuple(filter(files.has, TEST_CONFIGURATION))
    return Policy(tuple(toolchains_of(files)), submodule_steps(files), test_settings)


def untracked_outputs(policy: Policy, directory: Path, environ: Mapping[str, str]) -> list[str]:
    """Patterns for what the commands leave behind and git does not ignore."""
    names = dict.fromkeys(name for toolchain in policy.toolchains for name in toolchain.outputs)
    return [
        path_pattern(name) for name in names if not ask_git(directory, environ, "check-ignore", "--", name)
    ]


def audit_ignores(patterns: list[str]) -> list[str]:
    """Those that the audit would take for a verifier's edit."""
    return [pattern for pattern in patterns if not any(map(is_cache, pattern.split("/")))]
