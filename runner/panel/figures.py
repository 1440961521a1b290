"""Figures by office, over every court in the archive."""

from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from statistics import fmean

from runner.model.roster import OFFICES
from runner.model.status import Status
from runner.panel.chart import Card, cards
from runner.panel.context import identity
from runner.service.runs.listing import recent
from runner.store.files import read_json
from runner.store.home import Home


@dataclass
class Figures:
    services: list[Card] = field(default_factory=list)  # its card in each court in which it served

    @property
    def outcomes(self) -> Counter[str]:
        return Counter(each.status for each in self.services)

    @property
    def mean_ms(self) -> float | None:
        return fmean(each.milliseconds or 0 for each in self.services) if self.services else None

    @property
    def mean_tokens(self) -> int | None:
        reported = [each.tokens for each in self.services if each.tokens is not None]
        return round(fmean(reported)) if reported else None


def by_office(home: Home) -> tuple[int, dict[str, Figures]]:
    """How many courts were counted, and each office's figures. A court counts once it has ended or paused."""
    unwritten = (Status.RUNNING, Status.INTERRUPTED)  # their memorial.json is not up to date
    courts = [run["id"] for run in recent(home) if run["kind"] == "court" and run["status"] not in unwritten]
    found = {office: Figures() for office in OFFICES}
    for path in (home.runs / court / "memorial.json" for court in courts):
        for service in _services(path, identity(path)):
            found[service.office.id].services.append(service)
    return len(courts), found


@lru_cache(maxsize=20_000)
def _services(path: Path, version: object) -> list[Card]:
    try:
        court = read_json(path)
        return [card for card in cards(court, court["timeline"]).values() if card.milliseconds is not None]
    except (OSError, ValueError, KeyError, TypeError):
        return []  # pruned just now, or damaged
