"""A document's valid data as typed settings.

A field's key is its name in camel case. The schemas hold the defaults, so a field has one only
where its key may be absent.
"""

import re
from types import NoneType, UnionType
from typing import Any, TypeVar, cast, get_args, get_origin

from msgspec import Struct
from msgspec.structs import fields

from runner.model.codec import Json

T = TypeVar("T")


class CommonSettings(Struct, frozen=True, kw_only=True):
    """The keys that decide how steps run, in every kind of document."""

    description: str | None = None
    base: str | None = None
    env: dict[str, str]
    secrets: tuple[str, ...]
    shell: str | Json
    terminal: str
    timeout: float
    max_output_bytes: int
    console: bool
    keep_open: float
    background: bool


class SkillSettings(Struct, frozen=True):
    enabled: bool
    max: int
    token_savers: bool
    roots: tuple[str, ...]


class SandboxSettings(Struct, frozen=True):
    strict: bool
    writable: tuple[str, ...]


class AgentSettings(Struct, frozen=True, kw_only=True):
    """The keys of the kinds that have agents, and so a budget and an audit."""

    agent: str | Json
    agents: dict[str, Json]
    skills: SkillSettings
    sandbox: SandboxSettings | None
    unsandboxed_fallback: bool
    token_budget: int
    token_warn_ratio: float
    quotas: dict[str, int] = {}
    redlines: dict[str, int] = {}
    watch: tuple[str, ...]
    ignore: tuple[str, ...]
    protect: tuple[str, ...]
    snapshot_max_files: int
    snapshot_hash_max_bytes: int
    restore_max_bytes: int
    worktree: bool


def read_settings(settings: type[T], data: Json) -> T:
    values = {}
    for each in fields(cast(Any, settings)):
        key = re.sub("_([a-z])", lambda found: found[1].upper(), each.name)
        if key in data:
            values[each.name] = _read_value(each.type, data[key])
    return settings(**values)


def _read_value(hint: Any, value: Any) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is UnionType and arguments[1:] == (NoneType,):
        # `false` switches a group of settings off.
        return None if value is False else _read_value(arguments[0], value)
    if origin is tuple:
        return tuple(_read_value(arguments[0], item) for item in value)
    if origin is dict:
        return {key: _read_value(arguments[1], item) for key, item in value.items()}
    if isinstance(hint, type) and issubclass(hint, Struct):
        return read_settings(hint, value)
    return value
