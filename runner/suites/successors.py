"""Which new test continues a test whose id is gone."""

import re
from collections import deque
from collections.abc import Callable, Hashable, Sequence

from runner.suites.cases import without_parameters
from runner.suites.facts import Source, Sources

# How much of an old test's words a new one must have. A test that is edited in place is not compared at all.
_SIMILAR = 0.8
_MAX_COMPARISONS = 250_000
_WORD = re.compile(r"\w+")


def own_name(test: str) -> str:
    """The id without its file, class or group."""
    name = test.partition("::")[2] or test
    if without_parameters(name) != name:
        return name.rpartition(" > ")[2]
    return re.split(r" > |::| - |\.(?=\w+$)", name)[-1]


def definition_id(test: str) -> str:
    """The id that all the cases of one test share."""
    suite, separator, name = test.partition("::")
    if not separator:
        return without_parameters(test)
    return f"{suite}::{without_parameters(name)}"


def find_successors(lost: Sequence[str], gained: Sequence[str], sources: Sources) -> dict[str, str]:
    """Each gained test continues one lost test at most, so fewer cases than before always show."""
    successors: dict[str, str] = {}
    bodies: dict[Source, str] = {}

    def body(test: str, source: Source) -> Hashable:
        if source not in bodies:
            bodies[source] = _body(source)
        return bodies[source] or None

    def body_and_name(test: str, source: Source) -> Hashable:
        return (own_name(test), body(test, source))

    keys: tuple[Callable[[str, Source], Hashable], ...] = (
        body_and_name,  # moved
        lambda test, source: definition_id(test),  # renumbered
        body,  # renamed
        lambda test, source: without_parameters(own_name(test)),  # moved and edited
    )
    free = list(gained)
    for key in keys:
        candidates: dict[Hashable, deque[str]] = {}
        for test in free:
            candidates.setdefault(key(test, sources.new.get(test, Source())), deque()).append(test)
        candidates.pop(None, None)
        for test in lost:
            if test not in successors and (
                same := candidates.get(key(test, sources.old.get(test, Source())))
            ):
                successors[test] = same.popleft()
        taken = set(successors.values())
        free = [test for test in free if test not in taken]
    return successors | _similar([test for test in lost if test not in successors], free, sources)


def _similar(lost: Sequence[str], gained: Sequence[str], sources: Sources) -> dict[str, str]:
    """Tests that were renamed and edited, or gathered into one test with parameters."""
    olds, news = _by_source(lost, sources.old), _by_source(gained, sources.new)
    if len(olds) * len(news) > _MAX_COMPARISONS:
        return {}
    new_words = {source: set(_WORD.findall(source.text)) for source in news}
    pairs = []
    for old in olds:
        words = set(_WORD.findall(_body(old)))
        for new, others in new_words.items():
            if words and (share := len(words & others) / len(words)) >= _SIMILAR:
                pairs.append((-share, len(others), old, new))
    successors = {}
    for _, _, old, new in sorted(pairs):
        while olds[old] and news[new]:
            successors[olds[old].popleft()] = news[new].popleft()
    return successors


def _by_source(tests: Sequence[str], sources: dict[str, Source]) -> dict[Source, deque[str]]:
    grouped: dict[Source, deque[str]] = {}
    for test in tests:
        if (source := sources.get(test)) and source.text:
            grouped.setdefault(source, deque()).append(test)
    return grouped


def _body(source: Source) -> str:
    """The test without its name, its layout, and the words that every test of its kind starts with."""
    before, _, after = source.text.partition(source.name or "\0")
    decorators = before.rpartition("\n")[0]
    signature, _, rest = after.partition("\n")
    return " ".join(f"{decorators} {rest or signature}".split())
