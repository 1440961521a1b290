"""The back ends that `use` can name. A new one needs its module and one entry here."""

from msgspec import Struct


class Registration(Struct, frozen=True):
    module: str  # follows `protocol.Backend`; it is imported only when a run uses it
    takes: tuple[str, ...] = ()  # which of the keys `command` and `baseUrl` it obeys
    needs_command: bool = False
    needs_provider: bool = False  # its `model` has the form PROVIDER:MODEL


BACKENDS = {
    "command": Registration("runner.agents.command", takes=("command",), needs_command=True),
    "api": Registration("runner.agents.api", takes=("baseUrl",), needs_provider=True),
    "claude": Registration("runner.agents.claude", takes=("command", "baseUrl")),
    "codex": Registration("runner.agents.codex", takes=("command", "baseUrl")),
    "acp": Registration("runner.agents.acp", takes=("command",), needs_command=True),
}
