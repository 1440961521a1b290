"""Structs to JSON values and back, following their annotations."""

from collections.abc import Callable
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, cast, get_args, get_origin

from msgspec import Struct
from msgspec.structs import fields

Json = dict[str, Any]
Mask = Callable[[str], str]
# A name or digest that records refer to. It is never masked: a secret that happens to be
# "plan" must not rename a node.
Id = Annotated[str, "never masked"]

T = TypeVar("T")


class Verbatim(str):
    """Text that `encode` does not mask, for a place that has no annotation: a verdict in a reply."""


_PLAIN_TYPES = {NoneType, bool, int, float, Verbatim}  # most values, so they are tested first


def encode(value: Any, mask: Mask | None = None) -> Any:
    """`value` as JSON, with `mask` applied to all text but enums, ids and keys."""
    if type(value) in _PLAIN_TYPES:
        return value
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, str):
        return value if mask is None else mask(value)
    if isinstance(value, int | float):
        return value
    if isinstance(value, tuple | list):
        return [encode(item, mask) for item in value]
    if isinstance(value, dict):
        return {key: encode(item, mask) for key, item in value.items()}
    return {
        name: encode(getattr(value, name), mask if masked else None)
        for name, _, masked in _fields(value.__class__)
    }


def decode(kind: type[T], value: Json) -> T:
    """The reverse of `encode`. Fields that `value` lacks keep their defaults."""
    known = _fields(cast(Any, kind))
    return kind(**{name: _decode(hint, value[name]) for name, hint, _ in known if name in value})


def _decode(hint: Any, value: Any) -> Any:
    origin = get_origin(hint)
    if value is None:
        return None
    if origin in (Union, UnionType):
        return _decode(next(option for option in get_args(hint) if option is not NoneType), value)
    if origin is tuple:
        return tuple(_decode(get_args(hint)[0], item) for item in value)
    if origin is None and isinstance(hint, type):
        if issubclass(hint, Struct):
            return decode(hint, value)
        if issubclass(hint, Enum):
            return hint(value)
    return value


@cache
def _fields(kind: Any) -> list[tuple[str, Any, bool]]:
    return [(field.name, field.type, not _holds_ids(field.type)) for field in fields(kind)]


def _holds_ids(hint: Any) -> bool:
    return hint == Id or any(map(_holds_ids, get_args(hint)))
