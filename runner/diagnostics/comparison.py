"""Which of a step's diagnostics the old tree lacks. It is pure, so that `verify` can compute it again."""

import re
from collections import Counter
from collections.abc import Callable, Hashable

from msgspec import Struct

from runner.diagnostics.reader import Diagnostic, ToolRun
from runner.model.text import counted, one_line

_NOT_RUN = 126  # from here on, a shell's exit codes say that a program did not start or was killed


def _wording(diagnostic: Diagnostic) -> str:
    """Without lengths, counts and the numbers of other lines. The code of a rule stays."""
    return re.sub(r"(?<![\w-])\d+\b", "", diagnostic.message)


# An old diagnostic excuses one new one that has the same key. The surest keys come first; None fits nothing.
_KEYS: tuple[Callable[[Diagnostic], Hashable], ...] = (
    lambda each: (each.file, each.source, _wording(each)),
    lambda each: (each.file, each.edit, _wording(each)) if each.edit else None,  # its line was edited
    lambda each: (each.source, _wording(each)) if each.source else None,  # it moved to another file
)


class Comparison(Struct, frozen=True):
    """A step that failed on the new tree, and the same step on the old one."""

    old: ToolRun
    new: ToolRun

    def added(self) -> list[Diagnostic]:
        old, new = list(self.old.diagnostics), list(self.new.diagnostics)
        for key in _KEYS:
            old, new = _unmatched(old, new, key), _unmatched(new, old, key)
        return new

    def doubt(self) -> str | None:
        """Why the diagnostics cannot explain the failure."""
        for run, where in ((self.new, ""), (self.old, " on the old tree")):
            if run.exit_code is None or run.exit_code >= _NOT_RUN:
                return f"it did not run to its end{where}"
            if run.crash:
                return f"the tool stopped early{where}: {one_line(run.crash, 200)}"
        if not any(each.line for each in self.new.diagnostics):
            return "its output has no diagnostic with a file and a line"
        return None

    def failure(self) -> str | None:
        """None if all that is wrong was wrong before."""
        if doubt := self.doubt():
            return doubt
        if added := self.added():
            return counted(len(added), "new diagnostic")
        if self.old.exit_code != self.new.exit_code:
            return f"it has no new diagnostic, but on the old tree its exit code is {self.old.exit_code}"
        return None


def _unmatched(
    own: list[Diagnostic], others: list[Diagnostic], key: Callable[[Diagnostic], Hashable]
) -> list[Diagnostic]:
    unused = Counter(filter(None, map(key, others)))
    left = []
    for each in own:
        if unused[key(each)]:
            unused[key(each)] -= 1
        else:
            left.append(each)
    return left
