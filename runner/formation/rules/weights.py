"""How much each verifier counts. Fractions keep a score that equals the threshold from missing it."""

from collections import Counter
from collections.abc import Mapping, Set
from fractions import Fraction

from msgspec import Struct

_VALUES = {"pass": Fraction(1), "warn": Fraction(1, 2)}


class Tally(Struct, frozen=True):
    raw: dict[str, Fraction]
    weights: dict[str, Fraction]
    independent: int  # documents that exactly one verifier cites
    score: Fraction


def tally(documents: Mapping[str, Set[str]], verdicts: Mapping[str, str | None]) -> Tally:
    """Both arguments are by verifier."""
    citers = Counter(each for cited in documents.values() for each in cited)
    raw = {
        name: sum((Fraction(1, citers[each]) for each in cited), Fraction())
        for name, cited in documents.items()
    }
    weights = {name: min(Fraction(1), weight) for name, weight in raw.items()}
    earned = sum(
        (weight * _VALUES.get(verdicts[name] or "", 0) for name, weight in weights.items()), Fraction()
    )
    return Tally(raw, weights, list(citers.values()).count(1), earned / (sum(weights.values()) or 1))
