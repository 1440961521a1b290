"""`@frozen`: a dataclass whose fields do not change, and that is quick to define.

`@dataclass(frozen=True)` compiles six methods for each class, which would be a third of a short run. Here
all classes share four methods. It is mypy that refuses an assignment to a field.
"""

from collections.abc import Callable
from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from typing import Any, NamedTuple, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` would build one from the signature
    for name, method in (("__init__", _init), ("__eq__", _equals), ("__hash__", _hash), ("__repr__", _repr)):
        if name not in vars(cls):
            setattr(cls, name, method)
    return dataclass(cls, init=False, eq=False, repr=False)


class _Fields(NamedTuple):
    names: set[str]
    positional: list[str]
    compared: list[str]
    defaults: dict[str, object]
    factories: dict[str, Callable[[], object]]


@cache
def _fields_of(cls: Any) -> _Fields:
    every = fields(cls)
    return _Fields(
        names={each.name for each in every},
        positional=[each.name for each in every if not each.kw_only],
        compared=[each.name for each in every if each.compare],
        defaults={each.name: each.default for each in every if each.default is not MISSING},
        factories={each.name: each.default_factory for each in every if each.default_factory is not MISSING},
    )


def _init(self: Any, /, *values: object, **named: object) -> None:
    known = _fields_of(self.__class__)
    given = dict(zip(known.positional, values, strict=False), **named)
    made = {name: make() for name, make in known.factories.items() if name not in given}
    self.__dict__ = known.defaults | made | given
    if len(given) != len(values) + len(named) or vars(self).keys() != known.names:
        wrong = ", ".join(sorted(vars(self).keys() ^ known.names))
        raise TypeError(f"wrong or missing arguments for {type(self).__name__}: {wrong or 'too many'}")
    if hasattr(self, "__post_init__"):
        self.__post_init__()


def _values(self: Any) -> tuple[object, ...]:
    return tuple([getattr(self, name) for name in _fields_of(self.__class__).compared])


def _equals(self: Any, other: object) -> Any:
    return _values(self) == _values(other) if type(other) is type(self) else NotImplemented


def _hash(self: Any) -> int:
    return hash(_values(self))


def _repr(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"
