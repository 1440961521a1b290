"""Functions that are not written yet."""

import re

from runner.languages.syntax import text_of
from runner.proof.changed_units import ChangedUnit
from runner.proof.source import Unit

_PLACEHOLDER = re.compile(
    r"\b(?:TODO|FIXME|XXX)\b|(?i:\bplaceholder\b|\bstub\b|not (?:yet )?implemented|for now)"
)
_CONSTANT_RESULT = re.compile(
    r"""(?:return\b)?(?:[\s,;()\[\]{}]|""|''|\b(?:0|None|null|undefined|nil|[tT]rue|[fF]alse|Ok)\b)*+$"""
)
_DOES_NOTHING = re.compile(r"(?i)no_?op|ignore|dummy|null|empty|anonymous|\bmain\b|\binit\b|^_")


def is_stub(changed: ChangedUnit) -> bool:
    return _is_unwritten(changed.unit) and not (changed.old and _is_unwritten(changed.old))


def _is_unwritten(unit: Unit) -> bool:
    syntax, statements = unit.file.syntax, unit.statements
    if not unit.is_function:
        return False
    comments = " ".join(map(text_of, unit.file.find(syntax.remarks, unit.node)))
    if _PLACEHOLDER.search(comments) and all(
        _CONSTANT_RESULT.match(text_of(each.node)) for each in statements
    ):
        return True
    if syntax.is_abstract(unit.node):
        return False
    if statements:
        return any(each.depth == 0 and each.matches(syntax.stub) for each in statements)
    # A function that only logs, or that says why it is empty, is meant to be so.
    body = text_of(unit.node.child_by_field_name("body"))
    is_bare = not comments and len(re.findall(r"\w+", body)) <= 1
    return is_bare and bool(unit.local_names) and not _DOES_NOTHING.search(unit.name)
