"""A terminal step, with the document's defaults already applied."""

from msgspec import Struct

from runner.model.plan import Command


class Expect(Struct, frozen=True):
    exit_code: int = 0
    match: str | None = None
    not_match: str | None = None


class Answer(Struct, frozen=True):
    match: str
    send: str


class Attack(Struct, frozen=True):
    target: str
    failure_mode: str


class Step(Struct, frozen=True):
    index: int
    name: str
    cmd: str
    cwd: str = "."
    env: dict[str, str] = {}
    timeout: float = 0.0
    expect: Expect = Expect()
    allow_fail: bool = False
    retries: int = 0
    condition: str | None = None
    respond: tuple[Answer, ...] = ()
    keep_alive: bool = False
    attack: Attack | None = None
    check: str | None = None  # a built-in check, which runs in place of `cmd`
    judges: bool = False  # it is a verifier's or a probe, so skipping it could let bad work pass
    shares_variables: bool = False  # its $FORMATION_ENV reaches beyond its own node, and it gets theirs

    @property
    def command(self) -> Command:
        return Command(self.index, self.name, self.cmd, self.check)
