"""The agent, brief, steps and write scope of each office, and the errors that a document can have in them."""

from collections.abc import Iterator

from msgspec import Struct

from runner.agents.spec import AgentSpec
from runner.court.settings import CourtSettings, OfficeSettings
from runner.document.load import Document
from runner.document.steps import StepReader
from runner.engine.agent_config import AgentConfig
from runner.model.errors import Problem
from runner.model.plan import Plan, Writes
from runner.model.roster import MINISTRIES, OFFICES, ministry_of
from runner.model.step import Step


class OfficeConfig(Struct, frozen=True):
    agent: AgentSpec
    brief: str | None
    steps: tuple[Step, ...]
    writes: Writes


def read_offices(
    settings: CourtSettings, agent_config: AgentConfig, reader: StepReader
) -> dict[str, OfficeConfig]:
    configs: dict[str, OfficeConfig] = {}
    for office in OFFICES:
        own, ministry = settings.offices.get(office, OfficeSettings()), ministry_of(office)
        steps = reader.read(own.steps, "offices", office, "steps")
        for number, order in enumerate(settings.orders):
            if order.ministry == office:
                steps += reader.read(order.steps, "orders", number, "steps")
        # The roster lists a ministry before its bureaus, which inherit its agent.
        inherited = configs[ministry].agent if ministry in configs else agent_config.default
        agent = agent_config.agent_of(own.agent, "offices", office) or inherited
        configs[office] = OfficeConfig(agent, own.brief, steps, _writes(settings, ministry))
    return configs


def _writes(settings: CourtSettings, ministry: str | None) -> Writes:
    if ministry is None:
        return ()
    own = settings.offices.get(ministry, OfficeSettings()).writes
    return settings.writes if own is None else own


def callable_offices(settings: CourtSettings, plan: Plan, configs: dict[str, OfficeConfig]) -> list[str]:
    """Those that a run of this document could use, in the plan's order."""
    ministries = {order.ministry for order in settings.orders} or set(settings.ministries)

    def could_be_called(office: str) -> bool:
        if (ministry := ministry_of(office)) is None:
            return True
        steps_only = configs[ministry].agent.is_checks and not needs_an_agent(settings, ministry)
        return ministry in ministries and (office == ministry or not steps_only)

    return list(filter(could_be_called, dict.fromkeys(node.office for node in plan.nodes if node.office)))


def needs_an_agent(settings: CourtSettings, office: str) -> bool:
    """Steps alone can play an office only if every order that concerns it is written, with steps."""
    ministry = ministry_of(office)
    if not settings.orders or ministry not in (None, office):
        return True
    if office == "state-affairs" and settings.fail_on_verdict:
        return True
    return not all(order.steps for order in settings.orders if ministry in (None, order.ministry))


def errors(document: Document, settings: CourtSettings) -> Iterator[Problem]:
    for office, own in settings.offices.items():
        if own.writes is not None and office not in MINISTRIES:
            message = f"only a ministry can have `writes`, which its bureaus share; {office} is not one"
            yield document.problem(message, "offices", office, "writes")
    for number, order in enumerate(settings.orders):
        if order.ministry not in settings.ministries:
            message = f"{order.ministry} is not among `ministries`"
            yield document.problem(message, "orders", number, "ministry")


def warnings(document: Document, settings: CourtSettings, offices: list[str]) -> Iterator[Problem]:
    """A check that never runs must not look like one that passed."""
    for office, own in settings.offices.items():
        if own.steps and office not in offices:
            message = f"these steps never run, since this court never calls on {office}"
            yield document.problem(message, "offices", office, "steps")
    if settings.fail_on_impeachment and not settings.censor:
        message = "`failOnImpeachment` can never fail this court: with `censor: false` nobody brings a charge"
        yield document.problem(message, "failOnImpeachment")
