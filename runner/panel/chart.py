"""A court as an organisation chart: how each office stands, from memorial.json."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from runner.model.codec import Json
from runner.model.roster import OFFICES, Office
from runner.model.status import Status
from runner.model.text import counted


class Badge(NamedTuple):
    text: str
    bad: bool = False


class Card(Struct, frozen=True):
    office: Office
    status: str = "idle"
    milliseconds: int | None = None
    tokens: int | None = None
    badges: tuple[Badge, ...] = ()


def cards(court: Json, timeline: list[Json]) -> dict[str, Card]:
    """Every office, busy or idle. `timeline` gives the times, which for a live court run up to now."""
    found, tokens = {}, _tokens_by_office(court)
    for name, office in OFFICES.items():
        rows = [row for row in timeline if row["office"] == name]
        found[name] = Card(
            office,
            _status(court, name, rows),
            sum(row["durationMs"] for row in rows) if rows else None,
            tokens.get(name),
            tuple(_badges(court, name, {row["node"] for row in rows})),
        )
    return found


def _tokens_by_office(court: Json) -> Counter[str]:
    """Advice to a stalled office is recorded in that office's node, but is the adviser's work."""
    tokens = Counter[str]()
    for row in court["timeline"]:
        advice = row.get("adviceTokens", {})  # release 0.1.0 did not write it
        tokens.update(advice)
        if own := (row["tokens"] or 0) - sum(advice.values()):
            tokens[row["office"]] += own
    return tokens


def _report(court: Json, office: str) -> Json | None:
    ministry, _, bureau = office.partition("/")
    report: Json | None = court["ministries"].get(ministry)
    if report and bureau:
        report = report["bureaus"].get(bureau)
    return report


def _status(court: Json, name: str, rows: list[Json]) -> str:
    """`rows` are the office's own in the timeline."""
    current = [row["status"] for row in rows if not row["superseded"]]
    if "running" in current:
        return "running"
    if "interrupted" in current:
        return "interrupted"
    if name == "chancellery" and court["reviews"] and court["reviews"][-1]["accept"] is False:
        return "vetoed"
    report = _report(court, name)
    if report is None:
        return current[-1] if current else "idle"
    if report["status"] in ("done", "failed"):
        return str(report["status"])
    if court["status"] == Status.RUNNING:
        return "waiting"  # for its turn, or for its bureaus
    return "stopped" if rows else "not begun"


def _badges(court: Json, name: str, nodes: set[str]) -> Iterator[Badge]:
    stalls = [stall["action"] for stall in court["stalls"] if stall["node"] in nodes]
    if "rollback" in stalls:
        yield Badge(f"{counted(len(stalls), 'stall')}, rolled back", bad=True)
    elif stalls:
        yield Badge(counted(len(stalls), "stall"))
    if name == "chancellery" and (vetoes := sum(each["accept"] is False for each in court["reviews"])):
        yield Badge("1 veto" if vetoes == 1 else f"{vetoes} vetoes", bad=True)
    if charges := sum(each["ministry"] == name for each in standing_charges(court)):
        yield Badge(counted(charges, "charge"), bad=True)
    if failed := sum(step["office"] == name for step in court["failedSteps"]):
        yield Badge(counted(failed, "failed step"), bad=True)
    if missing_evidence(court, name):
        yield Badge("missing evidence", bad=True)


def missing_evidence(court: Json, office: str) -> list[str]:
    """The files that the office's report cites, and that do not exist."""
    report = _report(court, office)
    return report["missingEvidence"] if report else []


def standing_charges(court: Json) -> list[Json]:
    charges = court["censorate"]["impeachments"] if court["censorate"] else ()
    return [each for each in charges if each.get("stands")]
