"""What `init` knows about one project: how it is installed, tested and linted."""

from msgspec import Struct
from msgspec.structs import replace

from runner.model.codec import Json

REPORT = '"$FORMATION_TEST_REPORT"'
TESTS = "tests"
LINT = "lint"
TYPES = "types"


class Command(Struct, frozen=True):
    cmd: str
    env: dict[str, str] = {}
    condition: str | None = None
    cwd: str = "."
    name: str | None = None  # for a command of several lines

    def as_step(self) -> Json | str:
        keys: Json = {}
        if self.name:
            keys["name"] = self.name
        if self.condition:
            keys["if"] = self.condition
        keys["cmd"] = self.cmd
        if self.cwd != ".":
            keys["cwd"] = self.cwd
        if self.env:
            keys["env"] = dict(self.env)
        if len(keys) == 1:
            return self.cmd
        return keys


class Check(Struct, frozen=True):
    """A possible verifier."""

    name: str
    command: Command
    report: str | None = None  # the format of the test report that the command gives
    build: tuple[Command, ...] = ()  # runs first, in the same verifier
    install: tuple[Command, ...] = ()  # what only this check needs
    without_report: str | None = None  # the command for a pipeline, which has no report
    can_leave_tests_out: bool = True  # only then can a test that already fails be excused
    parts: tuple[Command, ...] = ()  # of a linter's script that runs several tools, one after another
    only_new: bool = False
    excuses_failures: bool = False

    @property
    def steps(self) -> tuple[Command, ...]:
        return (*self.build, self.command)

    @property
    def runs_tests(self) -> bool:
        return self.name.startswith(TESTS)


class Toolchain(Struct, frozen=True):
    """Checks that share a name are alternatives, and the best one comes first."""

    language: str
    install: tuple[Command, ...]
    checks: tuple[Check, ...]
    manager: str | None = None  # a package manager that does not come with the language
    folder: str = "."
    paths: tuple[str, ...] = ()  # for a project in a subfolder: the globs of what it depends on
    outputs: tuple[str, ...] = ()  # what the commands leave behind
    notes: tuple[str, ...] = ()
    services: tuple[str, ...] = ()  # the names of those that its tests seem to need

    def alternatives(self) -> list[list[Check]]:
        by_name: dict[str, list[Check]] = {}
        for check in self.checks:
            by_name.setdefault(check.name, []).append(check)
        return list(by_name.values())

    def in_folder(self, folder: str, paths: tuple[str, ...]) -> "Toolchain":
        def moved(commands: tuple[Command, ...]) -> tuple[Command, ...]:
            return tuple(replace(command, cwd=folder) for command in commands)

        checks = tuple(
            replace(
                check,
                command=moved((check.command,))[0],
                parts=moved(check.parts),
                build=moved(check.build),
                install=moved(check.install),
            )
            for check in self.checks
        )
        return replace(
            self,
            folder=folder,
            paths=paths,
            install=moved(self.install),
            checks=checks,
            outputs=tuple(f"{folder}/{name}" for name in self.outputs),
        )
