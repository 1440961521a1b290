"""Any agent that speaks the Agent Client Protocol."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from importlib.util import find_spec
from pathlib import Path

from runner.agents import command
from runner.agents.acp.acp_dialects import dialect_of
from runner.agents.protocol import AgentContext, Session
from runner.agents.spec import AgentSpec
from runner.agents.state_folders import make_state_folders, user_home
from runner.model.errors import missing_extra


def missing(spec: AgentSpec, env: Mapping[str, str], workspace: Path) -> str | None:
    if not find_spec("acp"):
        return str(missing_extra("acp", "it"))
    return command.missing(spec, env, workspace)


def credentials(spec: AgentSpec, env: Mapping[str, str]) -> frozenset[str]:
    return dialect_of(spec).credentials


def state_paths(spec: AgentSpec, env: Mapping[str, str]) -> list[Path]:
    return [user_home(env) / folder for folder in dialect_of(spec).state]


@asynccontextmanager
async def connect(spec: AgentSpec, context: AgentContext) -> AsyncIterator[Session]:
    from runner.agents.acp.acp_connection import open_connection
    from runner.agents.acp.acp_session import AcpSession

    make_state_folders(context, state_paths(spec, context.launch.env))
    dialect = dialect_of(spec)
    async with open_connection(context, dialect.launch(spec, context)) as connection:
        yield AcpSession(spec, context, dialect, connection)
