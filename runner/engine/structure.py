"""Masking an agent's brief and reply without changing their structure.

A secret may be an ordinary word, such as `pass`. Where that word is a verdict, a key or part of a
cited path, it reveals nothing, and masking it would change the result of the run.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from runner.model.codec import Json, Verbatim
from runner.terminal.masker import MASK, Masker


def mask_reply(value: Any, schema: Json, masker: Masker, is_path: Callable[[str], bool]) -> Any:
    """A parsed reply with its secrets masked. The schema's keys and choices stay, as do known paths."""
    if not masker:
        return value
    if isinstance(value, dict):
        known = schema.get("properties", {})
        return {
            key if key in known else masker(key): mask_reply(item, known.get(key, {}), masker, is_path)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [mask_reply(item, schema.get("items", {}), masker, is_path) for item in value]
    if isinstance(value, str):
        masked = masker(value)
        if masked != value and (value.strip().lower() in schema.get("enum", ()) or is_path(value)):
            return Verbatim(value)
        return masked
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if is_number and "type" not in schema and masker(str(value)) != str(value):
        return MASK
    return value


def mask_brief(brief: str, schema: Json, paths: Iterable[str], masker: Masker) -> str:
    """A brief with its secrets masked. `paths` stay, and the schema's words where they are in quotes."""
    kept = {*paths, *(f"{quote}{word}{quote}" for word in _words(schema) for quote in '"`')}
    kept = {text for text in kept if masker.spans(text)}
    pieces, done = [], 0
    for start, end in masker.spans(brief):
        if not any(text in brief[max(0, end - len(text)) : start + len(text)] for text in kept):
            pieces += [brief[done:start], MASK]
            done = end
    return "".join(pieces) + brief[done:]


def _words(schema: Json) -> Iterator[str]:
    yield from schema.get("enum", ())
    for key, part in schema.get("properties", {}).items():
        yield key
        yield from _words(part)
    if "items" in schema:
        yield from _words(schema["items"])
