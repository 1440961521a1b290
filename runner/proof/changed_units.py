"""The functions and constants that a change makes behave differently, and their new statements."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from runner.languages import language_of
from runner.proof.source import SourceFile, Statement, Unit, Words

_MAX_PAIRS = 40_000


class ChangedUnit(Struct, frozen=True):
    unit: Unit
    old: Unit | None
    changed: list[Statement]  # those that are neither kept nor moved
    new: list[Statement]  # among them, those that are no edit of an old statement


class _Pair:
    """A unit on both sides of the change, and the statements that only one side has."""

    def __init__(self, old: Unit | None, new: Unit | None, renamed: set[str]) -> None:
        self.old, self.new = old, new
        self._renamed = renamed | _own_names(old, new) | _own_names(new, old)
        self.removed = self._only_in(old, new)
        self.added = self._only_in(new, old)

    def _only_in(self, unit: Unit | None, other: Unit | None) -> list[Statement]:
        """Of two equal statements, the one under the same condition is the one that was kept."""
        own, others = (each.statements if each else [] for each in (unit, other))
        for key in (self._words_in_place, self._words):
            own, others = _unmatched(own, others, key), _unmatched(others, own, key)
        return own

    def _words(self, statement: Statement) -> Words:
        return statement.words(self._renamed)

    def _words_in_place(self, statement: Statement) -> Words:
        return (*self._words(statement), *(self._words(statement.outer) if statement.outer else ()))

    @property
    def differs(self) -> bool:
        """Also true if statements were only removed or put in another order, or a default value changed."""
        return bool(self.old and self.new) and self._outline(self.old) != self._outline(self.new)

    def _outline(self, unit: Unit | None) -> list[tuple[int, Words]]:
        assert unit
        statements = filter(None, [unit.parameters, *unit.statements])
        return [(each.depth, self._words(each)) for each in statements]


def _unmatched(
    own: list[Statement], others: list[Statement], key: Callable[[Statement], Words]
) -> list[Statement]:
    unused = Counter(map(key, others))
    found = []
    for statement in own:
        unused[key(statement)] -= 1
        if unused[key(statement)] < 0:
            found.append(statement)
    return found


def changed_units(versions: Sequence[tuple[SourceFile | None, SourceFile | None]]) -> list[ChangedUnit]:
    """`versions` are the old and the new form of each changed file."""
    old_names, new_names = (_defined_names([pair[side] for pair in versions]) for side in (0, 1))
    renamed = old_names ^ new_names if old_names - new_names else set()
    pairs = [_Pair(*units, renamed) for old, new in versions for units in _differing_units(old, new)]

    def wherever(statement: Statement) -> Words:
        return statement.words(renamed | statement.unit.local_names)

    found = []
    removed = [Counter(map(wherever, pair.removed)) for pair in pairs]
    movable = sum(removed, Counter[Words]())
    for pair, own in zip(pairs, removed, strict=True):
        changed = []
        for statement in pair.added:
            words = wherever(statement)
            # Within one unit, a statement that names other variables is an edit and no move.
            if movable[words] > own[words]:
                movable[words] -= 1
            else:
                changed.append(statement)
        if pair.new and (changed or pair.differs or (pair.old is None and not pair.new.statements)):
            found.append(ChangedUnit(pair.new, pair.old, changed, _new_among(changed, pair)))
    return found


def _defined_names(files: list[SourceFile | None]) -> set[str]:
    return {name for file in files if file for name in language_of(file.path).defined_names(file.text)}


def _own_names(unit: Unit | None, other: Unit | None) -> set[str]:
    """Its variables that the other form does not have, and that may have been renamed."""
    return unit.local_names - other.names if unit and other else set()


def _differing_units(
    old: SourceFile | None, new: SourceFile | None
) -> Iterator[tuple[Unit | None, Unit | None]]:
    old_units, new_units = (file.units if file else [] for file in (old, new))
    same = {(each.name, each.text) for each in old_units} & {(each.name, each.text) for each in new_units}
    unpaired: dict[str, list[Unit]] = {}
    for unit in old_units:
        if (unit.name, unit.text) not in same:
            unpaired.setdefault(unit.name, []).append(unit)
    for unit in new_units:
        if (unit.name, unit.text) not in same:
            yield (unpaired[unit.name].pop(0) if unpaired.get(unit.name) else None), unit
    for units in unpaired.values():
        yield from ((unit, None) for unit in units)


def _new_among(changed: list[Statement], pair: _Pair) -> list[Statement]:
    """Each removed statement accounts for the changed one that is most like it."""
    new = list(changed)
    for old in pair.removed[: _MAX_PAIRS // (len(changed) + 1)]:
        best = max(new, key=lambda each: _likeness(old, each), default=None)
        if best and _likeness(old, best) >= 0.5:
            new.remove(best)
    return new


def _likeness(old: Statement, new: Statement) -> float:
    shared = len(old.vocabulary & new.vocabulary) / (len(old.vocabulary | new.vocabulary) or 1)
    is_in_its_place = old.node.type == new.node.type and old.depth == new.depth
    return shared + 0.4 * is_in_its_place
