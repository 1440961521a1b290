"""JavaScript projects: npm, pnpm, Yarn or Bun."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from itertools import dropwhile

from msgspec import Struct
from msgspec.structs import replace

from runner.model.codec import Json
from runner.model.text import slug
from runner.service.setup.package_scripts import TYPE_SCRIPTS, Scripts, is_one_linter, test_command
from runner.service.setup.project_files import ProjectFiles, table
from runner.service.setup.toolchains import LINT, REPORT, TESTS, TYPES, Check, Command, Toolchain

_LINT_SCRIPTS = ("lint", "lint:check", "lint:ci", "check")
_TEST_SCRIPTS = ("test", "test:unit", "test:ci", "tests")
_IN_NODE_MODULES = 'PATH="$PWD/node_modules/.bin:$PATH" '
_NEEDS_NO_PATH = re.compile(r"(\w+=\S* )*(node|npm|pnpm|yarn|bun) [^;|&]*")
# Its result changes from day to day, whatever the change does.
_AUDIT = re.compile(r"\baudit\b|^aud\b")


class _Manager(Struct, frozen=True):
    program: str
    locks: tuple[str, ...]
    locked_install: str
    install: str
    test_workspaces: str
    execute: str  # runs a program of a package or of the root


_NPM = _Manager(
    "npm",
    ("package-lock.json", "npm-shrinkwrap.json"),
    "npm ci",
    "npm install --no-package-lock",
    "npm test --workspaces --if-present",
    "npx --no --",
)
_PNPM = _Manager(
    "pnpm",
    ("pnpm-lock.yaml",),
    "pnpm install --frozen-lockfile",
    "pnpm install --no-lockfile",
    "pnpm -r test",
    "pnpm exec",
)
_YARN = _Manager(
    "yarn",
    ("yarn.lock",),
    "yarn install --frozen-lockfile",
    "yarn install --no-lockfile",
    "yarn workspaces run test",
    "yarn run",
)
_YARN_BERRY = _Manager(
    "yarn",
    ("yarn.lock",),
    "yarn install --immutable",
    "yarn install",
    "yarn workspaces foreach -A run test",
    "yarn exec",
)
_BUN = _Manager(
    "bun",
    ("bun.lock", "bun.lockb"),
    "bun install --frozen-lockfile",
    "bun install --no-save",
    "bun run --filter '*' test",
    "bun run",
)


def detect(files: ProjectFiles) -> Toolchain | None:
    package = files.json("package.json")
    if not package:
        return None
    project = _Project(files, package)
    checks = list(project.test_checks())
    if not checks:
        return None
    checks += project.lint_checks()
    outputs: tuple[str, ...] = ()
    if re.search(r"\b(nyc|c8)\b|--coverage", " ".join(project.scripts.scripts.values())):
        outputs = ("coverage/",)
    manager = project.manager.program
    return Toolchain(
        "node",
        project.install(),
        tuple(checks),
        manager=None if manager == "npm" else manager,
        outputs=outputs,
        notes=tuple(project.notes),
    )


def _manager_of(files: ProjectFiles, package: Json) -> _Manager:
    named, _, version = str(package.get("packageManager", "")).partition("@")
    managers = (_PNPM, _BUN, _YARN, _NPM)
    found = [each for each in managers if each.program == named]
    found += [each for each in managers if _has_lock(files, each)]
    if not found:
        return _PNPM if files.has("/pnpm-workspace.yaml") else _NPM
    is_berry = files.has("/.yarnrc.yml") or "__metadata:" in files.text("yarn.lock")
    if found[0] is _YARN and (is_berry or (version and not version.startswith("1."))):
        return _YARN_BERRY
    return found[0]


def _has_lock(files: ProjectFiles, manager: _Manager) -> bool:
    return files.has(*(f"/{name}" for name in manager.locks))


class _Project:
    def __init__(self, files: ProjectFiles, package: Json) -> None:
        self.files, self.package = files, package
        self.manager = _manager_of(files, package)
        self.scripts = Scripts(table(package, "scripts"))
        self.has_workspaces = "workspaces" in package or files.has("/pnpm-workspace.yaml")
        self.notes: list[str] = []
        self._other_commands: list[str] = []  # what the test script runs besides tests and their build

    def install(self) -> tuple[Command, ...]:
        if not (self.has_workspaces or {"dependencies", "devDependencies"} & self.package.keys()):
            return ()
        if _has_lock(self.files, self.manager):
            return (Command(self.manager.locked_install),)
        return (Command(self.manager.install),)

    def test_checks(self) -> Iterator[Check]:
        for check in self._test_checks():
            yield check
            if "build" in self.scripts.scripts and not check.build:
                yield replace(check, build=(self._run("build"),))

    def _test_checks(self) -> Iterator[Check]:
        name = next((name for name in _TEST_SCRIPTS if name in self.scripts.scripts), None)
        if name is None or "no test specified" in self.scripts.scripts[name]:  # what `npm init` writes
            yield from self._vitest_workspace()
            if self.has_workspaces and self.files.has("*.test.*", "*.spec.*", "test/", "__tests__/"):
                yield Check(TESTS, Command(self.manager.test_workspaces))
            return
        # What is built during the install must be built again for each tree that the gate tests.
        hooks = [hook for hook in ("prepare", "postinstall") if self.scripts.builds(hook)]
        build = [self._run(hook) for hook in hooks]
        built = {leaf for hook in hooks for leaf in self.scripts.leaves_of(hook)}
        suites = 0
        parts = list(self.scripts.parts(name))
        for part in parts:
            if tests := test_command(part):
                suites += 1
                command = self._command(tests.with_report)
                plain = self._command(tests.without_report).cmd
                suite = TESTS if suites == 1 else f"{TESTS}-{suites}"
                yield Check(suite, command, tests.format, tuple(build), without_report=plain)
            elif suites == 0 and not self.scripts.lints(part):
                if not built.issuperset(self.scripts.leaves(part)):
                    build.append(self._command(part))
            elif not _AUDIT.search(part):
                self._other_commands.append(part)
        if suites == 0:
            self._other_commands.clear()
            yield from self._vitest_workspace()
        if not any(map(self.scripts.rewrites_files, parts)):
            yield Check(TESTS, self._run(name))

    def _vitest_workspace(self) -> Iterator[Check]:
        """For a root that only calls the test scripts of its packages."""
        if not self.has_workspaces:
            return
        scripts = {}
        for name in self.files.matching("/*/package.json", "/*/*/package.json"):
            own = Scripts(table(self.files.json(name), "scripts"))
            if commands := list(own.leaves_of("test")):
                scripts[posixpath.dirname(name)] = [each for each in commands if not own.lints(each)]
        settings = "\n".join(map(self.files.text, self.files.matching("/vite*.config.*")))
        if self.files.has("/vitest.workspace.*") or re.search(r"\b(?:projects|workspace):", settings):
            scripts = {".": ["vitest"]}
        steps = []
        for number, (folder, commands) in enumerate(scripts.items(), 1):
            tests = test_command(commands[0]) if len(commands) == 1 else None
            if tests is None or not tests.with_report.startswith("vitest"):
                return  # a package's tests would be left out
            # Only the JSON report has whole paths, and two packages may have test files of one name.
            text = tests.with_report.replace("reporter=junit", "reporter=json")
            text = text.replace(f"outputFile.junit={REPORT}", f"outputFile.json={REPORT}/{number}.json")
            steps.append(f"(cd {shlex.quote(folder)} && {self.manager.execute} {text})")
        if steps:
            yield Check(TESTS, Command("\n".join(steps)), "jest", without_report=self.manager.test_workspaces)

    def lint_checks(self) -> Iterator[Check]:
        covered: set[str] = set()
        for verifier, scripts in ((LINT, _LINT_SCRIPTS), (TYPES, TYPE_SCRIPTS)):
            earlier = set(covered)
            for name in scripts:
                command, leaves = self._run(name), list(self.scripts.leaves_of(name))
                is_new = not earlier.issuperset(leaves) and not any(map(test_command, leaves))
                if is_new and self._only_reads(command.cmd):
                    covered = covered if covered != earlier else covered | set(leaves)
                    yield self._linter(verifier, command, leaves)
        others = [each for each in self._other_commands if not covered.issuperset(self.scripts.leaves(each))]
        yield from self._rest_of_test_script(list(filter(self._only_reads, others)))
        covered.update(leaf for each in others for leaf in self.scripts.leaves(each))
        if self._has_typescript() and not re.search(r"\bts(?:c|go)\b", " ".join(covered)):
            yield Check(TYPES, self._command("tsc --noEmit"), only_new=True)

    def _rest_of_test_script(self, commands: list[str]) -> Iterator[Check]:
        # What follows a build may read its output, so those commands stay in one verifier.
        ordered = list(dropwhile(self.scripts.lints, commands))
        if len(ordered) > 1 and any(map(self.scripts.command_builds, ordered)):
            *first, last = map(self._command, ordered)
            yield Check("build", last, build=tuple(first))
            commands = commands[: -len(ordered)]
        names = []
        for command in commands:
            names.append(slug(re.sub(r"^(npm|pnpm|yarn|bun)( run)?( -\S+)* ", "", command).split()[0]))
            repeated = names.count(names[-1])
            name = f"check-{names[-1]}" + (f"-{repeated}" if repeated > 1 else "")
            yield self._linter(name, self._command(command), list(self.scripts.leaves(command)))

    def _linter(self, name: str, command: Command, leaves: list[str]) -> Check:
        if len(leaves) == 1:
            return Check(name, command, only_new=is_one_linter(leaves[0]))
        return Check(name, command, parts=tuple(map(self._command, leaves)))

    def _has_typescript(self) -> bool:
        settings = self.files.text("tsconfig.json")
        # With `references`, the files belong to other projects, which only `tsc --build` reads.
        is_one_project = bool(settings) and '"references"' not in settings
        return is_one_project and "typescript" in table(self.package, "devDependencies")

    def _only_reads(self, command: str) -> bool:
        if self.scripts.rewrites_files(command):
            self.notes.append(f"`{command}` is left out: it rewrites files.")
            return False
        return True

    def _run(self, script: str) -> Command:
        return Command(f"{self.manager.program} run {script}")

    def _command(self, text: str) -> Command:
        """A command of a script, with the project's own programs at hand as they are for a script."""
        has_node_modules = re.search(r"nodeLinker:\W*(node-modules|pnpm)", self.files.text(".yarnrc.yml"))
        if self.manager is _YARN_BERRY and not has_node_modules:
            return Command(re.sub(r"^((?:\w+=\S* )*)", r"\1yarn exec ", text))
        if _NEEDS_NO_PATH.fullmatch(text):
            return Command(text)
        if re.search(r"[;|&]", text):
            return Command(f"export {_IN_NODE_MODULES.strip()}\n{text}")
        return Command(_IN_NODE_MODULES + text)
