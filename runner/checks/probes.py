"""Probes: what no added line may hold. They say where they hit, and never what."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from runner.change.git_change import added_by_each_commit
from runner.change.lines import AddedLines
from runner.checks.protocol import CLEAN, HIT, CheckContext, CheckResult
from runner.languages import LANGUAGES, NOT_SOURCE, language_of
from runner.languages.language import Language, LinePatterns
from runner.model.text import listing, one_line

# What documentation writes in place of a secret.
_PLACEHOLDERS = (b"EXAMPLE", b"xxxxxxxx", b"XXXXXXXX")
_MAX_HITS_SHOWN = 200


class Probe(Struct, frozen=True, eq=False):
    finds: str
    patterns: Callable[[Language], LinePatterns]
    """Gives those for a file in that language."""
    fix: str
    secret: bool = False
    """Merging publishes every commit, so a secret counts even if a later commit removes it."""

    def run(self, context: CheckContext) -> CheckResult:
        hits = _hits(context)[self]
        if not hits:
            return CheckResult(CLEAN, f"Clean: no added line holds {self.finds}.\n")
        lines = [self._describe(hit) for hit in hits[:_MAX_HITS_SHOWN]]
        if len(hits) > _MAX_HITS_SHOWN:
            lines.append(f"and {len(hits) - _MAX_HITS_SHOWN} more")
        lines.append(f"Fix: {self.fix}")
        lines.append("If it is there on purpose, name the file in the policy: env: {PROBE_EXCLUDE: PATH}")
        summary = f"Found {self.finds} at {listing(map(_place, hits), 3)}"
        return CheckResult(HIT, "\n".join(lines) + "\n", summary)

    def matching_lines(self, text: bytes, language: Language) -> list[int]:
        """Their indexes."""
        starts: list[int] = []
        for keyword, pattern in self.patterns(language).items():
            if keyword in text:
                starts += [match.start() for match in re.finditer(pattern, text, re.MULTILINE)]
        indexes, index, position = [], 0, 0
        for start in sorted(starts):
            index += text.count(b"\n", position, start)
            position = start
            indexes.append(index)
        return list(dict.fromkeys(indexes))

    def _describe(self, hit: "Hit") -> str:
        line = f"{one_line(hit.path, 1000)}:{hit.line}: {self.finds}"
        if hit.commit:
            line += f", added by commit {hit.commit[:10]}. It was removed later, but is still in the history"
        return line


class Hit(NamedTuple):
    path: str
    line: int
    commit: str | None
    """Set if only the history has it."""
    text: bytes


_SECRET_FIX = (
    "revoke the secret, and remove it from every commit of the change, for example with git rebase -i."
)

CONFLICT_MARKERS = Probe(
    "a conflict marker",
    lambda language: {b"<" * 7: rb"^<{7}( [^<>\n]|$)", b">" * 7: rb"^>{7}( [^<>\n]|$)"},
    fix="resolve the conflict, and remove its markers.",
)
PRIVATE_KEYS = Probe(
    "a private key",
    lambda language: {
        # The header with a body after it, on this line or the next. Code that only names the header is clean.
        b"PRIVATE KEY": rb"""(?x) -----BEGIN[ ][A-Z0-9 ]{0,40}PRIVATE[ ]KEY([ ]BLOCK)?----- (
            [ \t]*+$
            | (\\++[rn]|[ \t])*+ ([A-Za-z0-9+/]{16}|Proc-Type)
            | (\\[rn])++ ["'] [ \t+\\]*+$
        )"""
    },
    fix=_SECRET_FIX,
    secret=True,
)
ACCESS_TOKENS = Probe(
    "an access token",
    lambda language: {
        b"gh": rb"gh[pousr]_[A-Za-z0-9]{36}",  # GitHub
        b"github_pat_": rb"github_pat_[A-Za-z0-9]{22}_[A-Za-z0-9]{59}",
        b"glpat-": rb"glpat-[\w-]{20}",  # GitLab
        b"AKIA": rb"(?<![A-Za-z0-9+/])AKIA[A-Z0-9]{16}(?![A-Za-z0-9+/])",  # AWS
        b"ASIA": rb"(?<![A-Za-z0-9+/])ASIA[A-Z0-9]{16}(?![A-Za-z0-9+/])",
        b"xox": rb"xox[abpr]-[0-9]{10,13}-[A-Za-z0-9-]{20}",  # Slack
        b"k_live_": rb"[rs]k_live_[A-Za-z0-9]{24}",  # Stripe
        b"sk-ant-": rb"sk-ant-[a-z]+[0-9]{2}-[\w-]{80}",  # Anthropic
        b"T3BlbkFJ": rb"sk-[\w-]{1,200}T3BlbkFJ[\w-]{20}",  # OpenAI
        b"npm_": rb"\bnpm_[A-Za-z0-9]{36}\b",
        b"pypi-": rb"pypi-AgEIcHlwaS5vcmc[\w-]{50}",
    },
    fix=_SECRET_FIX,
    secret=True,
)
# Those of all languages count in each, since a string may hold a script in another language.
_BREAKPOINTS = {keyword: pattern for each in LANGUAGES for keyword, pattern in each.breakpoints.items()}
BREAKPOINTS = Probe(
    "a breakpoint",
    lambda language: _BREAKPOINTS if language.breakpoints else {},
    fix="remove the breakpoint.",
)
FOCUSED_TESTS = Probe(
    "a focused test",
    lambda language: language.focused_tests,
    fix="remove `.only`, which switches the other tests off.",
)
_PROBES = (CONFLICT_MARKERS, PRIVATE_KEYS, ACCESS_TOKENS, BREAKPOINTS, FOCUSED_TESTS)


def holds_secret(text: bytes) -> bool:
    return any(probe.secret and probe.matching_lines(text, NOT_SOURCE) for probe in _PROBES)


def _place(hit: Hit) -> str:
    place = f"{one_line(hit.path)}:{hit.line}"
    return f"{place} in commit {hit.commit[:10]}" if hit.commit else place


def _hits(context: CheckContext) -> dict[Probe, list[Hit]]:
    """The hits of all probes, from one pass over the diff."""
    excluded = context.environ.get("PROBE_EXCLUDE", "").split()
    return context.read_once(("probes", *excluded), lambda: _search_change(context, excluded))


def _search_change(context: CheckContext, excluded: Sequence[str]) -> dict[Probe, list[Hit]]:
    hits: dict[Probe, list[Hit]] = {probe: [] for probe in _PROBES}
    for probe, hit in _search(context.change().added_lines(excluded), _PROBES):
        hits[probe].append(hit)
    patches = len(context.commits()) + int(context.working_tree)
    if patches > 1:
        for probe, hit in _search_history(context, excluded, hits):
            hits[probe].append(hit)
    return hits


def _search_history(
    context: CheckContext, excluded: Sequence[str], known: Mapping[Probe, list[Hit]]
) -> Iterator[tuple[Probe, Hit]]:
    reported = {(probe, hit.text) for probe, hits in known.items() for hit in hits}
    old_lines: dict[str, set[bytes]] = {}
    secrets = [probe for probe in _PROBES if probe.secret]
    change = context.change()
    for probe, hit in _search(added_by_each_commit(context.repository, context.commits(), excluded), secrets):
        if hit.path not in old_lines:
            old_lines[hit.path] = set(os.fsencode(change.old_text(hit.path)).split(b"\n"))
        # A commit that puts back a line of the base, such as a revert, publishes nothing new.
        if (probe, hit.text) not in reported and hit.text not in old_lines[hit.path]:
            reported.add((probe, hit.text))
            yield probe, hit


def _search(patch: Iterable[AddedLines], probes: Sequence[Probe]) -> Iterator[tuple[Probe, Hit]]:
    for added in patch:
        # Without its NUL bytes, UTF-16 reads as ASCII.
        text = b"".join(added.lines).translate(None, b"\0\r")
        for placeholder in _PLACEHOLDERS:
            text = text.replace(placeholder, b" ")
        for probe in probes:
            for index in probe.matching_lines(text, language_of(added.path)):
                line = added.lines[index].removesuffix(b"\n")
                yield probe, Hit(added.path, added.numbers[index], added.commit, line)
