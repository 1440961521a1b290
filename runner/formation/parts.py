"""Splitting a gate into parts, each of which can run on a machine of its own.

There is one part for each verifier, or for each cell of its matrix. Every part runs the stages' steps,
since its verifier needs what they install and check. Only the first runs the adversary and other agents.
"""

from msgspec.structs import replace

from runner.agents.spec import CHECKS, AgentSpec
from runner.formation.compile import Role
from runner.formation.roles import ADVERSARY, STAGES, VERIFIER
from runner.formation.settings import FormationSettings
from runner.model.errors import Refused
from runner.model.text import suggestion


def part_names(in_worktree: bool, settings: FormationSettings, roles: list[Role]) -> list[str]:
    """Raises Refused if the formation cannot be split."""
    writing_agents = [role.node for role in roles if not role.by_checks and role.writes != ()]
    if settings.base is None:
        obstacle = "it has no `base`"
    elif writing_agents:
        obstacle = f"an agent may write in {', '.join(writing_agents)}"
    elif stepless := [role.node for role in roles if role.role in STAGES and not role.steps]:
        obstacle = f"only an agent plays {', '.join(stepless)}"
    elif settings.rounds > 1:
        obstacle = "it has `rounds`"
    elif in_worktree:
        obstacle = "it runs in a worktree"
    else:
        return [role.node.removeprefix(f"{VERIFIER}/") for role in roles if role.role == VERIFIER]
    raise Refused(f"only a formation that gates an existing change can run in parts, and {obstacle}")


def chosen_part(names: list[str], only: tuple[str, ...]) -> str:
    if len(only) > 1:
        raise Refused("--only: a formation runs one part at a time")
    if only[0] not in names:
        raise Refused(f"--only: there is no part '{only[0]}'. {suggestion(only[0], names)}")
    return only[0]


def roles_of_part(roles: list[Role], name: str, is_first: bool) -> list[Role]:
    kept = []
    for role in roles:
        if role.role == VERIFIER:
            if role.node == f"{VERIFIER}/{name}":
                kept.append(role)
        elif is_first:
            kept.append(role)
        elif role.role != ADVERSARY:
            kept.append(replace(role, agent=AgentSpec(CHECKS, CHECKS), session=None, receipt=None))
    return kept
