"""`@frozen`: a dataclass whose fields do not change, and that is quick to define.

`@dataclass(frozen=True)` compiles six methods for each class, which would be a quarter of a short run. This
compiles only `__init__`, and all classes share the rest. It is mypy that refuses an assignment to a field.
"""

from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` would build one from the signature
    for name, method in (("__eq__", _equals), ("__hash__", _hash), ("__repr__", _repr)):
        if name not in vars(cls):
            setattr(cls, name, method)
    return dataclass(cls, eq=False, repr=False)


@cache
def _compared(cls: Any) -> list[str]:
    return [each.name for each in fields(cls) if each.compare]


def _values(self: Any) -> tuple[object, ...]:
    return tuple([getattr(self, name) for name in _compared(self.__class__)])


def _equals(self: Any, other: object) -> Any:
    return _values(self) == _values(other) if type(other) is type(self) else NotImplemented


def _hash(self: Any) -> int:
    return hash(_values(self))


def _repr(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"
