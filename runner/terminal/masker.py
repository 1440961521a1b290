"""Replacing secrets with `***`, in whole texts and in streams."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus

from runner.model.text import decode_lossy, encode_lossless
from runner.terminal.plain_text import clean

MASK = "***"
# Shorter fragments of a secret (a line of it, its base64) would mask innocent text.
_SHORTEST_FRAGMENT = 6


def spellings(secret: str) -> set[str]:
    """The secret, and the forms in which programs commonly print it."""
    data = encode_lossless(secret)
    text = decode_lossy(data).replace("\r\n", "\n").strip()
    derived = {quote(data), quote(data, safe=""), quote_plus(data)}
    derived.update(json.dumps(text, ensure_ascii=escaped)[1:-1] for escaped in (True, False))
    derived.add(text.replace("'", r"'\''"))  # as `set -x` quotes it
    derived.update(line.strip() for line in text.split("\n"))
    derived.update(_base64_cores(data))
    return {
        secret.strip(),
        text,
        clean(data).strip(),
        *(form for form in derived if len(form) >= _SHORTEST_FRAGMENT),
    } - {""}


def _base64_cores(data: bytes) -> Iterator[str]:
    """For each of the three alignments, the characters that depend on `data` alone."""
    for offset in range(3):
        first, last = -(-offset * 4 // 3), (offset + len(data)) * 4 // 3
        for encoder in (base64.b64encode, base64.urlsafe_b64encode):
            yield encoder(bytes(offset) + data).decode()[first:last]


class Masker:
    """Finds secrets also where a line break has been put into them, as `base64` does."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._forms: set[str] = set()
        # How many line breaks may stand between two characters: more than one if a secret has blank lines.
        self._gap = 1
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        forms = {form for secret in secrets for form in spellings(secret)}
        self._forms |= {form.replace("\n", "") for form in forms}
        self._gap = max([self._gap, *(len(run) for form in forms for run in re.findall("\n+", form))])

    def __bool__(self) -> bool:
        return bool(self._forms)

    def __call__(self, text: str) -> str:
        return _replace_with_mask(text, self.spans(text)) if self._forms else text

    def split(self, text: str) -> tuple[str, str]:
        """The masked part of `text` that is safe to pass on, and the rest, which may begin a secret."""
        if not self._forms:
            return text, ""
        spans, cut = self.spans(text), self._unfinished(text)
        while spans and spans[-1][1] > cut:
            cut = min(cut, spans.pop()[0])
        return _replace_with_mask(text[:cut], spans), text[cut:]

    def stream(self, pieces: Iterable[str]) -> Iterator[str]:
        held = ""
        for piece in pieces:
            safe, held = self.split(held + piece)
            yield safe
        yield self(held)

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where the secrets are, in order, with overlapping ones merged."""
        flat = text.replace("\n", "") if self._forms else ""
        merged: list[tuple[int, int]] = []
        for start, end in sorted(
            found.span()
            for form in self._forms
            if form in flat
            for found in re.finditer(f"\n{{0,{self._gap}}}".join(map(re.escape, form)), text)
        ):
            if merged and start < merged[-1][1]:
                earlier = merged.pop()
                start, end = earlier[0], max(end, earlier[1])
            merged.append((start, end))
        return merged

    def _unfinished(self, text: str) -> int:
        """Where the longest ending of `text` starts that more text could turn into a secret."""
        cut = len(text)
        for form in self._forms:
            start = text.find(form[0], max(0, len(text) - len(form) * (self._gap + 1)), cut)
            while start >= 0:
                ending = text[start:].replace("\n", "")
                if len(ending) < len(form) and form.startswith(ending):
                    cut = start
                start = text.find(form[0], start + 1, cut)
        return cut


def _replace_with_mask(text: str, spans: list[tuple[int, int]]) -> str:
    ends = [0, *(end for _, end in spans)]
    starts = [*(start for start, _ in spans), len(text)]
    return MASK.join(text[end:start] for end, start in zip(ends, starts, strict=True))
