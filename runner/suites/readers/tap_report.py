"""The Test Anything Protocol, with subtests as node:test, node-tap and Perl write them."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from runner.suites.cases import Result
from runner.suites.readers.collector import (
    MAX_CASES,
    MAX_DEPTH,
    SCRIPT_FILE,
    BadReport,
    Collector,
    Excerpt,
    lines_of,
)

_POINT = re.compile(r"(not )?ok(?: +(\d{1,9}))?(?: +(- *)?(.*))?")
_DIRECTIVE = re.compile(r"(?:^|(?<=\s))# *(?:(skip)|(todo)\b|time=)", re.IGNORECASE)
_PLAN = re.compile(r"1\.\.(\d{1,9})(?: *#.*)?")
_TOTALS = re.compile(r"# (?:(?:tests|pass|fail|skip|todo) +\d+|ok)")
_NOISE = ("duration_ms:", "type:", "failureType:", "code:", "signal:")
_SUBTEST_INDENT = 4
# What `prove -v` prints before the TAP of each file, and after it.
_PROVE_FILE = re.compile(r"(?:\[[\d:]+\] )?(\S+\.\w+) \.{2,} (?:skipped: (.*))?")
_PROVE_FAILED = "Dubious, test returned"
_PROVE_END = re.compile(r"Files=\d+, Tests=\d+,.*")


class _Point(Struct):
    names: list[str]  # its own name, then those of the tests around it
    result: Result
    expected_failure: bool = False
    details: Excerpt | None = None
    out_of_sequence: bool = False


class _Level(Struct):
    """The tests at one depth."""

    points: list[_Point] = []  # with those of their subtests
    count: int = 0
    planned: int | None = None
    number: int = 0  # of the last point that was in sequence
    out_of_sequence: int = 0  # how many passing points were not, as a line that the code logs is not
    before_brace: _Point | None = None  # its subtests follow it, up to a closing brace


def read_tap(pieces: Iterable[str], collector: Collector) -> None:
    reader, lines = _Reader(), lines_of(pieces)
    try:
        for line in lines:
            if not reader.has_points and (first := _PROVE_FILE.fullmatch(line)):
                _read_prove(first, lines, collector)
                reader.has_plan_elsewhere = True
            else:
                reader.read(line)
        reader.finish()
    finally:
        _add_points("", reader, collector)


def _add_points(file: str, reader: "_Reader", collector: Collector) -> None:
    for point in reader.points():
        name, result = " > ".join(reversed(point.names)), point.result
        if result is Result.FAILED and SCRIPT_FILE.fullmatch(name):
            result = Result.UNLOADED  # node:test reports a file that it cannot load as a test
        message = str(point.details or "")
        collector.add(file, name, result, message, file, expected_failure=point.expected_failure)


def _read_prove(heading: re.Match[str], lines: Iterator[str], collector: Collector) -> None:
    """Reads up to the end of prove's summary."""
    reader, problem = _Reader(has_headings=False), ""
    for line in lines:
        following = _PROVE_FILE.fullmatch(line)
        if following or _PROVE_END.fullmatch(line):
            _add_prove_file(heading, reader, problem, collector)
            if following is None:
                return
            heading, reader, problem = following, _Reader(has_headings=False), ""
        elif line.startswith(_PROVE_FAILED):
            problem = line
        elif not (line == "ok" and reader.is_complete):  # prove's own word on the file
            reader.read(line)
    raise BadReport("is cut off: it lacks the summary of `prove`")


def _add_prove_file(heading: re.Match[str], reader: "_Reader", problem: str, collector: Collector) -> None:
    file, skip_reason = heading.groups()
    if skip_reason is not None:
        collector.add(file, "", Result.SKIPPED, skip_reason, file)
        return
    try:
        reader.finish()
    except BadReport as error:
        problem = f"Its output {error}."
    _add_points(file, reader, collector)
    if problem and not any(point.result is Result.FAILED for point in reader.points()):
        collector.add(file, "", Result.FAILED if reader.has_points else Result.UNLOADED, problem, file)


class _Reader:
    def __init__(self, has_headings: bool = True) -> None:
        self._has_headings = has_headings
        self._levels = [_Level()]
        self._total = 0
        self.has_plan_elsewhere = False
        self._last: _Point | None = None  # where details go
        self._after_point = False
        self._yaml_indent: int | None = None
        self._comments = Excerpt()
        self._plan_came_first = False
        # tape names a test in a comment, and each of its assertions is a point.
        self._heading: str | None = None
        self._heading_point: _Point | None = None

    @property
    def has_points(self) -> bool:
        return self._total > 0

    @property
    def is_complete(self) -> bool:
        return self._levels[0].count == self._levels[0].planned

    def points(self) -> list[_Point]:
        return [point for level in self._levels for point in level.points]

    def read(self, line: str) -> None:
        text = line.strip()
        if not text:
            return
        indent = len(line) - len(line.lstrip(" "))
        if self._read_yaml(text, indent):
            return
        self._after_point = False
        depth, misaligned = divmod(indent, _SUBTEST_INDENT)
        if misaligned:
            self._add_detail(text)
        elif point := _POINT.fullmatch(text):
            self._read_point(self._level(depth), depth, point)
        elif plan := _PLAN.fullmatch(text):
            self._read_plan(self._level(depth), int(plan[1]))
        elif text in ("{", "}") and depth < len(self._levels):
            self._read_brace(self._levels[depth], depth, text)
        elif text.startswith("#"):
            self._read_comment(text, depth)
        elif text.startswith("Bail out!"):
            raise BadReport("is cut off: the tests bailed out")
        elif text.startswith("TAP version") and depth == 0:
            self._check_count(self._levels[0])
            self._heading = None
        else:
            self._comments.add(text)

    def finish(self) -> None:
        top = self._levels[0]
        _drop_logged_lines(top)
        if self._heading is not None and top.count != top.planned:
            top.points.append(_Point([self._heading], Result.FAILED, details=self._comments))
            if self._heading_point:
                top.points.remove(self._heading_point)
        if len(self._levels) > 1:
            raise BadReport("is cut off inside a subtest")
        if top.planned is None and not self.has_plan_elsewhere:
            raise BadReport("is cut off or is not TAP: it has no plan, such as 1..5")
        self._check_count(top)

    def _check_count(self, level: _Level) -> None:
        _drop_logged_lines(level)
        if level.count != (level.planned or 0):
            raise BadReport(f"plans {level.planned or 0:,} tests but has {level.count:,}")

    def _level(self, depth: int) -> _Level:
        if depth > MAX_DEPTH:
            raise BadReport(f"is nested more than {MAX_DEPTH} deep")
        while len(self._levels) <= depth:
            self._levels.append(_Level())
        return self._levels[depth]

    def _read_yaml(self, text: str, indent: int) -> bool:
        if self._yaml_indent is None:
            if text == "---" and self._after_point and indent:
                self._yaml_indent = indent
            return self._yaml_indent is not None
        if indent < self._yaml_indent:
            self._yaml_indent = None
            return False
        if text == "..." and indent == self._yaml_indent:
            self._yaml_indent = None
        elif not text.startswith(_NOISE) and "node:" not in text:
            self._add_detail(text)
        return True

    def _add_detail(self, text: str) -> None:
        if self._last and self._last.details:
            self._last.details.add(text)

    def _read_plan(self, level: _Level, count: int) -> None:
        if level is self._levels[0]:
            _drop_logged_lines(level)
            self._plan_came_first = level.count == (level.planned or 0) and count > 0
            self._heading = None
        # The output may hold several reports, one after another.
        level.planned = (level.planned or 0) + count

    def _read_comment(self, text: str, depth: int) -> None:
        comment = text[1:].strip()
        if comment.startswith("Subtest") or depth or _TOTALS.fullmatch(text):
            self._heading = None
        elif self._plan_came_first or not self._has_headings:
            self._add_detail(comment)
        elif comment.startswith("SKIP "):
            self._append(self._levels[0], _Point([comment.removeprefix("SKIP ")], Result.SKIPPED))
        else:
            self._comments.add(comment)
            self._heading, self._heading_point = comment.removeprefix("TODO "), None

    def _read_point(self, level: _Level, depth: int, found: re.Match[str]) -> None:
        failed, has_dash, description = bool(found[1]), bool(found[3]), found[4] or ""
        point = _Point([], Result.FAILED if failed else Result.PASSED)
        if directive := _DIRECTIVE.search(description):
            description = description[: directive.start()]
            if directive[2] or (directive[1] and not failed):
                point.result, point.expected_failure = Result.SKIPPED, failed
        level.count += 1
        number = int(found[2] or 0)
        if number in (1, level.number + 1):  # a second report starts again at 1
            level.number = number
        elif not failed:
            point.out_of_sequence = True
            level.out_of_sequence += 1
        level.before_brace = point if found[0].endswith(" {") else None
        name = description.strip().replace("\\#", "#").replace("\\\\", "\\")[:1000]
        point.names.append(name or f"test {number or level.count}")
        if point.result is Result.FAILED:
            point.details = self._comments if SCRIPT_FILE.fullmatch(name) else Excerpt()
        self._comments = Excerpt()
        self._last, self._after_point = point, True

        if len(self._levels) > depth + 1:
            self._close_subtests(level, depth, point)
        elif self._heading is not None and depth == 0 and not has_dash:
            self._add_assertion(level, self._heading, point)
        else:
            self._heading = None
            self._append(level, point)

    def _read_brace(self, level: _Level, depth: int, brace: str) -> None:
        last = level.points[-1] if level.points else None
        if brace == "{":
            level.before_brace = last
        elif last and last is level.before_brace and len(self._levels) > depth + 1:
            level.points.pop()
            last.names[0] = last.names[0].removesuffix(" {")
            self._close_subtests(level, depth, last)
        else:
            self._comments.add(brace)

    def _close_subtests(self, level: _Level, depth: int, parent: _Point) -> None:
        inner = self._levels[depth + 1 :]
        del self._levels[depth + 1 :]
        _drop_logged_lines(inner[0])
        children = [point for each in inner for point in each.points]
        for child in children:
            child.out_of_sequence = False
            child.names.append(parent.names[0])
            if parent.result is Result.SKIPPED and child.result is Result.FAILED:
                child.result, child.expected_failure = Result.SKIPPED, True
        level.points += children
        # A parent is a case of its own only where its subtests do not explain its result.
        explained = any(child.result is Result.FAILED for child in children)
        if not children or (parent.result is Result.FAILED and not explained):
            self._append(level, parent)
        if parent.result is Result.PASSED and inner[0].planned is not None:
            self._check_count(inner[0])

    def _add_assertion(self, level: _Level, heading: str, assertion: _Point) -> None:
        test = self._heading_point
        if test is None:
            test = self._heading_point = _Point([heading], assertion.result, assertion.expected_failure)
            self._append(level, test)
        if assertion.result is Result.FAILED:
            test.result, test.details = Result.FAILED, test.details or Excerpt()
            test.details.add(assertion.names[0])
            self._last = test
        elif assertion.result is Result.PASSED and test.result is Result.SKIPPED:
            test.result, test.expected_failure = Result.PASSED, False

    def _append(self, level: _Level, point: _Point) -> None:
        self._total += 1
        if self._total > MAX_CASES:
            self._levels = [_Level()]
            raise BadReport(f"has more than {MAX_CASES:,} test cases")
        level.points.append(point)


def _drop_logged_lines(level: _Level) -> None:
    """Points that are out of sequence are no tests if the others meet the plan without them."""
    if level.out_of_sequence and level.planned and level.count - level.out_of_sequence == level.planned:
        level.points = [point for point in level.points if not point.out_of_sequence]
        level.count, level.out_of_sequence = level.planned, 0
