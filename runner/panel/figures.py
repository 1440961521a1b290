"""Figures by office, over every court in the archive."""

from collections import Counter
from functools import lru_cache
from pathlib import Path
from statistics import fmean

from msgspec import Struct

from runner.kinds import KINDS
from runner.model.roster import OFFICES
from runner.model.status import Status
from runner.panel.chart import Card, cards
from runner.panel.context import identity
from runner.service.runs.run_index import recent
from runner.store.files import read_json
from runner.store.home import Home


class Figures(Struct):
    cards: list[Card] = []  # one for each court in which the office worked

    @property
    def outcomes(self) -> Counter[str]:
        return Counter(each.status for each in self.cards)

    @property
    def mean_ms(self) -> float | None:
        return fmean(each.milliseconds or 0 for each in self.cards) if self.cards else None

    @property
    def mean_tokens(self) -> int | None:
        reported = [each.tokens for each in self.cards if each.tokens is not None]
        return round(fmean(reported)) if reported else None


def by_office(home: Home) -> tuple[int, dict[str, Figures]]:
    """How many courts were counted, and each office's figures. A court counts once it has ended or paused."""
    unwritten = (Status.RUNNING, Status.INTERRUPTED)  # their memorial.json is not up to date
    written = [run for run in recent(home) if run["status"] not in unwritten]
    courts = [run["id"] for run in written if KINDS[run["kind"]].has_offices]
    found = {office: Figures() for office in OFFICES}
    for path in (home.runs / court / "memorial.json" for court in courts):
        for card in _working_cards(path, identity(path)):
            found[card.office.id].cards.append(card)
    return len(courts), found


@lru_cache(maxsize=20_000)
def _working_cards(path: Path, version: object) -> list[Card]:
    try:
        court = read_json(path)
        return [card for card in cards(court, court["timeline"]).values() if card.milliseconds is not None]
    except (OSError, ValueError, KeyError, TypeError):
        return []  # pruned just now, or damaged
