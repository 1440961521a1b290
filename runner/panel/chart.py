"""A court as an organisation chart: how each office stands, from memorial.json alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from runner.model.budget import ANY_ACCOUNT, RUN
from runner.model.codec import Json
from runner.model.roster import MINISTRIES, OFFICES, Office
from runner.model.status import Status
from runner.model.text import counted


class Badge(NamedTuple):
    text: str
    bad: bool = False


class Seal(NamedTuple):
    glyph: str
    word: str


@dataclass(frozen=True)
class Card:
    office: Office
    status: str = "idle"
    milliseconds: int | None = None
    tokens: int | None = None
    badges: tuple[Badge, ...] = ()


def cards(court: Json, timeline: list[Json]) -> dict[str, Card]:
    """Every office, busy or idle."""
    found = {}
    for name, office in OFFICES.items():
        rows = [row for row in timeline if row["office"] == name]
        metered = [row["tokens"] for row in rows if row["tokens"] is not None]
        found[name] = Card(
            office,
            office_status(court, name, rows),
            sum(row["durationMs"] for row in rows) if rows else None,
            sum(metered) if metered else None,
            tuple(_badges(court, name, {row["node"] for row in rows})),
        )
    return found


def office_status(court: Json, name: str, rows: list[Json]) -> str:
    """`rows` are the office's own in the timeline."""
    current = [row["status"] for row in rows if not row["superseded"]]
    if "running" in current:
        return "running"
    if name == "chancellery" and court["reviews"] and court["reviews"][-1]["accept"] is False:
        return "vetoed"
    ministry, _, bureau = name.partition("/")
    report = court["ministries"].get(ministry)
    report = report["bureaus"].get(bureau) if report and bureau else report
    if report is None:
        return current[-1] if current else "idle"
    if report["status"] in ("done", "failed"):
        return str(report["status"])
    if court["status"] == Status.RUNNING:
        return "waiting"  # for its turn, or for its bureaus
    return "stopped" if rows else "not begun"


def _badges(court: Json, name: str, nodes: set[str]) -> Iterator[Badge]:
    if stalls := [stall["action"] for stall in court["stalls"] if stall["node"] in nodes]:
        yield Badge(
            counted(len(stalls), "stall") + ", rolled back" * ("rollback" in stalls), "rollback" in stalls
        )
    if name == "chancellery" and (vetoes := sum(each["accept"] is False for each in court["reviews"])):
        yield Badge("1 veto" if vetoes == 1 else f"{vetoes} vetoes", bad=True)
    if charges := sum(each["ministry"] == name for each in standing_charges(court)):
        yield Badge(counted(charges, "charge"), bad=True)
    if failed := sum(step["office"] == name for step in court["failedSteps"]):
        yield Badge(counted(failed, "failed step"), bad=True)


def standing_charges(court: Json) -> list[Json]:
    charges = court["censorate"]["impeachments"] if court["censorate"] else ()
    return [each for each in charges if each["ruling"] != "dismissed"]


def seal(court: Json) -> Seal | None:
    """The latest ruling on the orders: a person's if there is one, else the chancellery's."""
    if court["status"] == Status.AWAITING_APPROVAL:
        return None
    if court["approval"]:
        return Seal("可", "Approved") if court["approval"]["approved"] else Seal("否", "Rejected")
    rulings = [each["accept"] for each in court["reviews"] if each["accept"] is not None]
    return None if not rulings else Seal("准", "Approved") if rulings[-1] else Seal("驳", "Vetoed")


class Account(NamedTuple):
    """Tokens against a limit, where 0 is no limit and no red line."""

    id: str
    name: str
    used: int | None
    limit: int
    redline: int

    @property
    def alarming(self) -> bool:
        left = self.limit - (self.used or 0)
        return bool(self.limit) and (left <= 0 or left < self.redline)


def accounts(tokens: Json) -> list[Account]:
    """From a court's `treasury` or a formation's `usage`. The whole run's comes first."""
    lines = tokens.get("redlines", {})
    found = [Account(RUN, "Whole run", tokens["used"], tokens["budget"], lines.get(RUN, 0))]
    for name, ministry in MINISTRIES.items() if "byMinistry" in tokens else ():
        used, quota = tokens["byMinistry"].get(name), tokens["quotas"].get(name, 0)
        found.append(Account(name, ministry.name, used, quota, lines.get(name, lines.get(ANY_ACCOUNT, 0))))
    return found
