"""Which tests run which statements, from the marks that they left."""

import posixpath
from collections.abc import Callable, Iterable, Sequence

from runner.languages.code_syntax import Value
from runner.proof.marks import Visit, Visitor
from runner.proof.source import Statement, Unit
from runner.suites.cases import Case, Result, without_parameters


class Coverage:
    """It grows with each marked run."""

    def __init__(self) -> None:
        self.cases: dict[str, Case] = {}
        self.passed: set[str] = set()  # only these can notice a fault
        self.values: dict[Statement, set[Value]] = {}  # it has every statement that ran
        self.visitors: dict[
            Statement, set[frozenset[str]]
        ] = {}  # for each visit, the tests that may have made it

    def add(self, cases: Sequence[Case], visits: Iterable[Visit], file_of: Callable[[Case], str]) -> None:
        self.cases |= {case.id: case for case in cases}
        self.passed |= {case.id for case in cases if case.result is Result.PASSED}
        attribution = _Attribution(cases, file_of)
        for statement, value, visitor in visits:
            self.values.setdefault(statement, set()).update([value] if value else [])
            self.visitors.setdefault(statement, set()).add(attribution.tests_of(visitor))

    def runs(self, unit: Unit) -> bool:
        return any(statement in self.values for statement in unit.statements)

    def tests_of(self, statements: Iterable[Statement]) -> frozenset[str]:
        groups = {group for statement in statements for group in self.visitors.get(statement, ())}
        return frozenset(self.passed.intersection(set().union(*groups)))


class _Attribution:
    """A visit that names no test, such as one during an import, counts for every test of its run."""

    def __init__(self, cases: Sequence[Case], file_of: Callable[[Case], str]) -> None:
        self._all = frozenset(case.id for case in cases)
        self._by_name: dict[str, set[str]] = {}
        self._by_file: dict[str, set[str]] = {}
        self._at_place: dict[str, frozenset[str]] = {}
        for case in cases:
            self._by_name.setdefault(without_parameters(case.name), set()).add(case.id)
            self._by_file.setdefault(file_of(case), set()).add(case.id)

    def tests_of(self, visitor: Visitor) -> frozenset[str]:
        if visitor.place not in self._at_place:
            own = [tests for file, tests in self._by_file.items() if _is_at(file, visitor.place)]
            self._at_place[visitor.place] = frozenset().union(*own) or self._all
        at_place = self._at_place[visitor.place]
        return at_place.intersection(self._by_name.get(visitor.name, ())) or at_place


def _is_at(file: str, place: str) -> bool:
    """A place may be absolute, or start at the folder where the runner ran."""
    if not file or not place:
        return False
    file, place = f"/{file}", f"/{place}"
    return file.endswith(place) or place.endswith((file, posixpath.dirname(file)))
