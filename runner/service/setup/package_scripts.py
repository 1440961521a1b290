"""Reading the `scripts` of a package.json: which commands a script runs, and what they are for."""

import fnmatch
import re
from collections.abc import Iterator, Mapping

from msgspec import Struct

from runner.service.setup.toolchains import REPORT

TYPE_SCRIPTS = ("typecheck", "type-check", "check-types", "test:types", "lint:types", "check:types")
_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*\""""
_WORD = re.compile(rf"""(?:{_QUOTED}|[^\s'"])+""")
_CALL = re.compile(r"(?:npm|pnpm|yarn|bun)(?: run(?:-script)?)?(?: -s| --silent)? (\S+)|node --run (\S+)")
_CALL_WITH_ARGUMENTS = re.compile(r"(?:npm|pnpm|yarn|bun)(?: run(?:-script)?)? ([^-\s]\S*)(?: --)? (.+)")
_CALLS_MANY = ("run-s", "run-p", "npm-run-all", "npm-run-all2")
_LAUNCHERS = ("cross-env", "npx", "bunx", "pnpm", "yarn", "exec")
_COVERAGE_TOOLS = ("nyc", "c8")
_LINTER = re.compile(
    r"\b(\w*lint|xo|\w*standard|prettier|biome|oxfmt|dprint|tsd|tstyche|attw|knip|evalmd)\b|--noEmit\b"
)
_REWRITES = re.compile(r"--(fix|write|apply)\b(?![-=](dry-run|false))|\bprettier\b.* -w\b")
_BUILDS = re.compile(r"\b(\w*build\w*|tsc|tsup|tsdown|tshy|rollup|webpack|babel|swc|compile)\b")


class TestRunner(Struct, frozen=True):
    format: str
    options: str  # that make it give a report
    subcommand: str = ""
    dropped: str = (
        r"--watch(All)?(=\S+)?|--bail([= ]\d+)?|--ci"  # the script's own options that would be in the way
    )


_NODE_REPORTERS = (
    "--test-reporter=spec --test-reporter-destination=stdout "
    f"--test-reporter=tap --test-reporter-destination={REPORT}"
)
# Not its JUnit reporter, which loses the failure of a test that has subtests.
_NODE = TestRunner("tap", _NODE_REPORTERS, "--test", r"--watch|--test-reporter(-destination)?[= ]\S+")
_RUNNERS = {
    "vitest": TestRunner(
        "junit",
        f"--bail=0 --reporter=default --reporter=junit --outputFile.junit={REPORT}",
        "run",
        r"^(watch|dev)|--run|--watch(=\S+)?|--bail[= ]\d+",
    ),
    "jest": TestRunner("jest", f"--ci --bail=0 --testLocationInResults --outputFile={REPORT} --json"),
    "mocha": TestRunner("tap", "--reporter=tap", "", r"(-R|--reporter)[= ]\S+|--watch|--bail|-b"),
    "tape": TestRunner("tap", ""),
    "ava": TestRunner("tap", "--tap"),
    "tap": TestRunner("tap", "--reporter=tap", "", r"(-R ?|--reporter[= ])\S+"),
    "bun": TestRunner("junit", f"--reporter=junit --reporter-outfile={REPORT}", "test"),
    "node": _NODE,
    "tsx": _NODE,
}


class TestCommand(Struct, frozen=True):
    with_report: str
    without_report: str
    format: str


class Scripts:
    def __init__(self, scripts: Mapping[str, object]) -> None:
        self.scripts = {name: text for name, text in scripts.items() if isinstance(text, str)}

    def parts(self, name: str, callers: tuple[str, ...] = ()) -> Iterator[str]:
        """The commands of a script and its hooks. A call of a script that runs no tests stays one part."""
        for command in self._commands(name):
            called = [each for each in self._called(command) if each not in (*callers, name)]
            if not any(test_command(leaf) for each in called for leaf in self.leaves_of(each)):
                yield command
                continue
            for each in called:
                yield from self.parts(each, (*callers, name))

    def leaves_of(self, name: str, callers: tuple[str, ...] = ()) -> Iterator[str]:
        """The commands that a script runs in the end, through any other scripts."""
        if name not in callers:
            for command in self._commands(name):
                yield from self.leaves(command, (*callers, name))

    def leaves(self, command: str, callers: tuple[str, ...] = ()) -> Iterator[str]:
        called = self._called(command)
        if not called:
            yield command
        for name in called:
            yield from self.leaves_of(name, callers)

    def lints(self, command: str) -> bool:
        checks_types = any(name in TYPE_SCRIPTS for name in self._called(command))
        return checks_types or all(map(_LINTER.search, self.leaves(command)))

    def builds(self, name: str) -> bool:
        return any(map(self.command_builds, self._commands(name)))

    def command_builds(self, command: str) -> bool:
        return any(_BUILDS.search(leaf) and not _LINTER.search(leaf) for leaf in self.leaves(command))

    def rewrites_files(self, command: str) -> bool:
        passes_fix_on = _REWRITES.search(command)
        return bool(passes_fix_on) or any(map(_REWRITES.search, self.leaves(command)))

    def _commands(self, name: str) -> Iterator[str]:
        for script in (f"pre{name}", name, f"post{name}"):
            if text := self.scripts.get(script, "").strip():
                yield from map(self._with_test_script_filled_in, _split(text))

    def _with_test_script_filled_in(self, command: str) -> str:
        """`pnpm run unit run` gives `vitest run`, if the script `unit` is `vitest`."""
        call = _CALL_WITH_ARGUMENTS.fullmatch(command)
        if call and test_command(self.scripts.get(call[1], "")):
            return f"{self.scripts[call[1]]} {call[2]}"
        return command

    def _called(self, command: str) -> list[str]:
        words = [word.strip("'\"") for word in _WORD.findall(command)]
        if words and words[0] in _CALLS_MANY:
            return [name for word in words[1:] for name in fnmatch.filter(self.scripts, word)]
        call = _CALL.fullmatch(command)
        if call and command != "bun test":  # that is Bun's own test runner
            name = call[1] or call[2]
            if name in self.scripts:
                return [name]
        return []


def test_command(command: str) -> TestCommand | None:
    """The command in the form that gives a report, if it starts a known test runner."""
    if _uses_shell(command):
        return None
    words = _WORD.findall(command)
    variables = []
    while words and (words[0] in _LAUNCHERS or re.match(r"\w+=", words[0])):
        word = words.pop(0)
        if word not in _LAUNCHERS:
            variables.append(word)
    if words and words[0] in _COVERAGE_TOOLS:
        start = next((number for number, word in enumerate(words) if word in _RUNNERS), len(words))
        words = words[start:]
    if not words or words[0] not in _RUNNERS:
        return None

    runner, length = _RUNNERS[words[0]], 1
    if runner is _NODE and "--test" not in words:
        # node --experimental-vm-modules node_modules/jest/bin/jest.js
        length = next((n + 1 for n, word in enumerate(words) if re.search(r"/jest(\.js)?$", word)), 0)
        runner = _RUNNERS["jest"]
    if length == 0 or (words[0] == "bun" and words[1:2] != ["test"]):
        return None
    arguments = words[length:]
    if runner.subcommand in arguments:
        arguments.remove(runner.subcommand)
    kept = re.sub(rf"(?<!\S)({runner.dropped})(?!\S) ?", "", " ".join(arguments)).strip()
    start_words = [*variables, *words[:length], runner.subcommand]
    return TestCommand(
        " ".join(filter(None, [*start_words, runner.options, kept])),
        " ".join(filter(None, [*start_words, kept])),
        runner.format,
    )


def _split(script: str) -> list[str]:
    """At each `&&`, unless one command affects the next."""
    commands = [each.strip() for each in re.findall(rf"(?:{_QUOTED}|(?!&&).)+(?:&&)?", script, re.DOTALL)]
    commands = [each.removesuffix("&&").strip() for each in commands]
    if any(_uses_shell(each) or re.match(r"(cd|export|\.|source) ", each) for each in commands):
        return [script]
    return commands


def _uses_shell(command: str) -> bool:
    return re.search(r"[;|&<>`(\n]", re.sub(_QUOTED, "", command)) is not None


def is_one_linter(command: str) -> bool:
    """If so, a failure of it keeps no other tool from running."""
    program = command.removeprefix("npx ").partition(" ")[0]
    return not _uses_shell(command) and bool(
        _LINTER.fullmatch(program) or re.fullmatch(r"(vue-)?ts(c|go)", program)
    )
