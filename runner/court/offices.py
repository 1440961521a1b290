"""Who plays each of a court's offices, and whether the court can sit with them."""

from collections.abc import Iterator
from dataclasses import dataclass

from runner.agents.spec import AgentSpec
from runner.document.load import Document
from runner.document.steps import StepReader
from runner.engine.agent_config import AgentConfig
from runner.model.codec import Json
from runner.model.errors import Problem
from runner.model.plan import Plan, Writes
from runner.model.roster import MINISTRIES, OFFICES, ministry_of
from runner.model.step import Step


@dataclass(frozen=True)
class OfficeConfig:
    """An office as one document staffs it."""

    agent: AgentSpec
    brief: str | None
    steps: tuple[Step, ...]
    writes: Writes


def read_offices(
    document: Document, agent_config: AgentConfig, reader: StepReader
) -> dict[str, OfficeConfig]:
    data, configs = document.data, dict[str, OfficeConfig]()
    for office in OFFICES:
        keys = data["offices"].get(office, {})
        steps = reader.read(keys.get("steps", []), "offices", office, "steps")
        for number, order in enumerate(data.get("orders", [])):
            if order["ministry"] == office:
                steps += reader.read(order["steps"], "orders", number, "steps")
        above = configs.get(ministry_of(office) or "")  # a bureau's ministry, which the roster lists first
        agent = agent_config.agent_of(keys.get("agent"), "offices", office) or (
            above.agent if above else agent_config.default
        )
        configs[office] = OfficeConfig(agent, keys.get("brief"), steps, _writes(data, ministry_of(office)))
    return configs


def _writes(data: Json, ministry: str | None) -> Writes:
    if ministry is None:
        return ()
    globs = data["offices"].get(ministry, {}).get("writes", data.get("writes"))
    return None if globs is None else tuple(globs)


def callable_offices(data: Json, plan: Plan, configs: dict[str, OfficeConfig]) -> list[str]:
    """Those that a run of this document could call on, in the plan's order."""
    ministries = {order["ministry"] for order in data.get("orders", [])} or set(data["ministries"])

    def could_be_called(office: str) -> bool:
        if (ministry := ministry_of(office)) is None:
            return True
        by_steps_alone = configs[ministry].agent.is_checks and not needs_an_agent(data, ministry)
        return ministry in ministries and (office == ministry or not by_steps_alone)

    return list(filter(could_be_called, dict.fromkeys(node.office for node in plan.nodes if node.office)))


def needs_an_agent(data: Json, office: str) -> bool:
    """Steps alone can play an office only if every order that concerns it is written, with steps."""
    ministry = ministry_of(office)
    if "orders" not in data or ministry not in (None, office):
        return True
    return not all(order["steps"] for order in data["orders"] if ministry in (None, order["ministry"]))


def errors(document: Document) -> Iterator[Problem]:
    data = document.data
    for office, keys in data["offices"].items():
        if "writes" in keys and office not in MINISTRIES:
            message = f"only a ministry can have `writes`, which its bureaus share; {office} is not one"
            yield document.problem(message, "offices", office, "writes")
    for number, order in enumerate(data.get("orders", [])):
        if order["ministry"] not in data["ministries"]:
            message = f"{order['ministry']} is not among `ministries`"
            yield document.problem(message, "orders", number, "ministry")


def warnings(document: Document, offices: list[str]) -> Iterator[Problem]:
    """A check that never runs must not look like one that passed."""
    data = document.data
    for office, keys in data["offices"].items():
        if keys.get("steps") and office not in offices:
            message = f"these steps never run, since this court never calls on {office}"
            yield document.problem(message, "offices", office, "steps")
    if data["failOnImpeachment"] and not data["censor"]:
        message = "`failOnImpeachment` can never fail this court: with `censor: false` nobody brings a charge"
        yield document.problem(message, "failOnImpeachment")
