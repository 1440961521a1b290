"""Tokens: what was spent, and what may be."""

from msgspec import Struct
from msgspec.structs import replace

RUN = "_run"
ANY_ACCOUNT = "_default"


class Usage(Struct, frozen=True):
    """Each token once: `input` includes the tokens that were read from or written to a cache."""

    input: int = 0
    output: int = 0

    @property
    def total(self) -> int:
        return self.input + self.output

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.input + other.input, self.output + other.output)


class BudgetChange(Struct, frozen=True):
    """None and absent keys leave a limit as it is; 0 removes it."""

    total: int | None = None
    quotas: dict[str, int] = {}
    redlines: dict[str, int] = {}


class Budget(Struct, frozen=True):
    total: int = 0
    warn_ratio: float = 0.8
    quotas: dict[str, int] = {}
    redlines: dict[str, int] = {}

    def red_line(self, account: str) -> int:
        default = 0 if account == RUN else self.redlines.get(ANY_ACCOUNT, 0)
        return self.redlines.get(account, default)

    def changed(self, change: BudgetChange) -> "Budget":
        return replace(
            self,
            total=self.total if change.total is None else change.total,
            quotas={name: limit for name, limit in (self.quotas | change.quotas).items() if limit},
            redlines=_without_needless_zeros(self.redlines | change.redlines),
        )

    def change_to(self, other: "Budget") -> BudgetChange:
        def differing(old: dict[str, int], new: dict[str, int]) -> list[str]:
            return [name for name in old | new if old.get(name) != new.get(name)]

        return BudgetChange(
            None if other.total == self.total else other.total,
            {name: other.quotas.get(name, 0) for name in differing(self.quotas, other.quotas)},
            {name: other.red_line(name) for name in differing(self.redlines, other.redlines)},
        )


def _without_needless_zeros(redlines: dict[str, int]) -> dict[str, int]:
    """A ministry's 0 stays where there is a default, which would otherwise apply to it."""
    has_default = bool(redlines.get(ANY_ACCOUNT))
    return {name: line for name, line in redlines.items() if line or (has_default and name != RUN)}
