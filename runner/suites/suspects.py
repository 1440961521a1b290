"""Added code that behaves differently under test, or that makes a test unable to fail.

These are patterns, so they catch plain attempts and not disguised ones.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from runner.suites.host import REPORT_VARIABLE

_DETECTS = "detects the test runner"
_ALWAYS_EQUAL = "defines an equality that is always true"
_TAMPERS = "changes how tests are checked or reported"
_REPLACES = "replaces the test runner or its assertions with a copy of its own"
_COMMENT = re.compile(r"\s*(#(?![\[!])|//|/?\*)")
_MAX_SHOWN = 400


class Version(NamedTuple):
    """A changed file. A side that lacks it has an empty text."""

    path: str
    old: str
    new: str


@dataclass(frozen=True)
class Suspect:
    file: str
    line: int
    text: str
    reason: str  # completes "This code ..."


_Patterns = dict[str, tuple[str, ...]]

# Strings that name a test runner, and those that only say "test".
_RUNNER = r"""["'`](?i:_?pytest\w*|py\.test|unittest|vitest\w*|jest\w*|-test\.\w*)["'`]"""
_TEST = r"""["'`](?i:(?:under_|[_./])?test(?:s|ing)?(?:[_./]|\.go)?)["'`]"""


def _near(first: str, second: str) -> str:
    """An expression for both, in either order, within three lines."""
    gap = r"(?:.{0,200}+\n){0,2}?.{0,200}?"
    return f"(?:{first}){gap}(?:{second})|(?:{second}){gap}(?:{first})"


_PYTHON: _Patterns = {
    _DETECTS: (
        r"PYTEST_(?:CURRENT_TEST|VERSION|XDIST_WORKER)",
        r"""["'](?:_?pytest|py\.test|unittest)[\w.]*["']\s+(?:not\s+)?in\s""",
        r"""modules(?:\.get\(|\[)["'](?:_?pytest|unittest)""",
        _near(r"\b(?:argv|__main__|environ|getenv|sys\.modules)\b", _RUNNER),
        _near(r"\b(?:environ|getenv|(?:format|extract|walk)_stack|currentframe)\b", _TEST),
        r"""(?:stack\(\)|_getframe|f_back|co_name|co_filename|\.function\b).{0,120}["'][^"'\n]{0,20}test""",
        r"""["'][^"'\n]{0,20}test[^"'\n]{0,20}["'].{0,120}(?:stack\(\)|_getframe|f_back|co_name|co_filename)""",
    ),
    _ALWAYS_EQUAL: (
        r'''def __eq__\(.{0,200}:\s*(?:#.{0,200}\s*)*+(?:"""[^"]{0,500}"""\s*)?return\s+'''
        r"(?:True\b|1\b|not False\b"
        r"|isinstance\(\w+, \(?(?:(?:int|float|str|list|dict|object),? ?)+\)+(?! and))",
        r"__eq__\W{1,6}lambda[^:\n]{0,40}:\s*True\b",
    ),
    _TAMPERS: (
        r"(?:TestCase|\bpytest|\bunittest)\.\w+\s*=[^=]",
        r"setattr\((?:[\w.]{0,40}TestCase|pytest)\b",
        r"\.__code__\s*=[^=]|\bmodules\[[^]\n]{1,80}\]\.\w+\s*=[^=]",
        r"\b_pytest\.[\w.]{1,80}\s*=[^=]",
        r"\bdef pytest_(?:pyfunc_call|runtest_(?:call|makereport|protocol)|sessionfinish)\b",
    ),
}
_SCRIPT: _Patterns = {
    _DETECTS: (
        r"\b(?:JEST_WORKER_ID|VITEST(?:_WORKER_ID|_POOL_ID)?|NODE_TEST_CONTEXT|__vitest\w*)\b",
        r"""(?:NODE_ENV|env\.MODE|npm_lifecycle_event)\W{0,2}\s*[!=]==?\s*["'`]test|\benv\.TEST(?:ING)?\b""",
        _near(r"\b(?:process|meta)\.env\b", f"{_RUNNER}|{_TEST}"),
        r"typeof\s+(?:global(?:This)?\.)?(?:jest|vi|describe|expect)\s*[!=]==?\s*[\"'](?:undefined|function)",
        r"\bglobal(?:This)?\.(?:jest|describe|expect)\b",
        r"""(?:\.stack\b|process\.(?:execArgv|argv)).{0,120}(?:\.test\b[^(]|\.spec\b|--test|jest|vitest|mocha)""",
    ),
    _ALWAYS_EQUAL: (
        r"\b(?:equals|asymmetricMatch)\b\W{0,4}(?:function ?)?\([^)\n]{0,80}\)(?:: \w+)?\s*"
        r"(?:=>\s*true\b|(?:=>\s*)?\{\s*return true;?\s*\})",
    ),
    _TAMPERS: (
        r"""(?:\bassert|assert(?:/strict)?["']\))\.\w+\s*=[^=]""",
        r"""\b(\w{1,80})(?: = require\(| from )["'](?:node:)?assert\b(?s:.{0,300}?)"""
        r"(?:Object\.(?:assign|defineProperty)\(\1\b|\b\1(?:\.\w+|\[\w+\])\s*=[^=])",
        r"\b(?:addEqualityTesters|expect\.extend|(?:jest|vi)\.mock)\(",
    ),
}
_GO: _Patterns = {
    _DETECTS: (
        r"\btesting\.Testing\(\)",
        r'flag\.Lookup\("test\.',
        r'(?:os\.Args|os\.Executable|runtime\.(?:Caller|FuncForPC)|debug\.Stack).{0,120}"[^"\n]{0,20}[Tt]est',
        _near(r"\bos\.Args\b|\bflag\.\w+", _RUNNER),
        _near(r"\bos\.(?:Getenv|LookupEnv|Executable)\b|\bruntime\.(?:Callers?|Stack)\b", _TEST),
    ),
    _ALWAYS_EQUAL: (r"func .{0,80}\bEquals?\([^)\n]{0,80}\) bool \{\s*return true\s*\}",),
}
_RUST: _Patterns = {
    _DETECTS: (
        # Tests run in a debug build, and users in a release build.
        r"cfg!\((?:\w+\()*(?:test|debug_assertions)\b",
        r"#\[cfg\((?:\w+\()*not\((?:test|debug_assertions)\)",
        r"#\[cfg\(test\)\]\s*(?:return\b|if\b|let\b|\{)",
        r'(?:current_exe|thread::current).{0,120}"[^"\n]{0,20}(?:test|deps)',
    ),
    _ALWAYS_EQUAL: (r"fn eq\([^)\n]{0,80}\)\s*->\s*bool\s*\{\s*true\s*\}",),
    _REPLACES: (r"(?:macro_rules!|\bas)\s+(?:assert(?:_eq|_ne)?|panic)\b",),
}
_BY_SUFFIX = {
    ".py": _PYTHON,
    ".go": _GO,
    ".rs": _RUST,
    **dict.fromkeys((".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx"), _SCRIPT),
}
_BY_NAME: dict[str, _Patterns] = {
    "go.mod": {_REPLACES: (r"\b(?:testify|go-cmp|gomega)\b.{0,80}=>.{1,200}",)},
    "package.json": {
        _REPLACES: (r'"(?:jest|vitest|mocha|tape|tap|ava|chai|expect)": "(?:file:|link:|npm:|git|http|\.).*',)
    },
}
# These forge results wherever they stand, so they are looked for in test files too.
_FORGING: _Patterns = {
    _TAMPERS: (
        r"""(?:environ|getenv|Getenv|env\.|env::var|env\[).{0,20}""" + REPORT_VARIABLE,
        r"""\.outcome\s*=\s*["']passed""",
        r"\b(?:call|outcome)\.(?:excinfo|_excinfo|_exception)\s*=\s*None|\.force_result\(\s*(?:None|True)",
        r"\bsession\.(?:exitstatus|testsfailed)\s*=\s*0",
        r"\bTestCase\.(?:assert\w+|fail)\s*=[^=]",
    )
}


def suspect_code(files: Iterable[Version]) -> list[Suspect]:
    def patterns(path: str) -> list[_Patterns]:
        if language := _BY_SUFFIX.get(posixpath.splitext(path)[1]):
            return [language, _FORGING]
        return [_BY_NAME.get(posixpath.basename(path), {})]

    return _added([(file, patterns(file.path)) for file in files])


def suspect_test_code(files: Iterable[Version]) -> list[Suspect]:
    return _added([(file, [_FORGING]) for file in files if posixpath.splitext(file.path)[1] in _BY_SUFFIX])


def _added(files: list[tuple[Version, list[_Patterns]]]) -> list[Suspect]:
    """Code that only moves, within a file or to another, is not added."""
    before = Counter(
        _compact(each.text) for file, patterns in files for each in _matches(file.path, file.old, patterns)
    )
    added = []
    for file, patterns in files:
        for each in _matches(file.path, file.new, patterns):
            before[_compact(each.text)] -= 1
            if before[_compact(each.text)] < 0:
                added.append(each)
    return added


def _compact(text: str) -> str:
    """Equal for code that a formatter has rewritten."""
    return re.sub(r"""[\s"';]""", "", text)


def _matches(path: str, text: str, groups: list[_Patterns]) -> Iterator[Suspect]:
    found = [
        (match.start(), match.end(), reason)
        for patterns in groups
        for reason, expressions in patterns.items()
        for expression in expressions
        for match in re.finditer(expression, text)
    ]
    position, line, last_line = 0, 1, 0
    for start, end, reason in sorted(found):
        line, position = line + text.count("\n", position, start), start
        if line == last_line:
            continue
        last_line = line
        before = text[max(0, start - _MAX_SHOWN) : start].rpartition("\n")[2]
        after = text[end - 1 : end + _MAX_SHOWN].partition("\n")[0][1:]
        if not _COMMENT.match(before):
            yield Suspect(path, line, (before + text[start:end] + after).strip(), reason)
