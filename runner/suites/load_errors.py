"""Which tests an import or compiler error really affects.

Such an error stops a whole file or more, but a test that never ran has not failed. It counts as failing
only if the error is in its own lines, or if it uses a name that the other side's code lacks.
"""

import posixpath
import re
from collections.abc import Iterable, Mapping

from runner.languages import language_of
from runner.suites.cases import Case
from runner.suites.facts import Source

_WORD = re.compile(r"\w+")


class LoadErrors:
    def __init__(
        self, unloaded: Mapping[str, Case], sources: Mapping[str, Source], missing_names: Iterable[str]
    ) -> None:
        self.by_file: dict[str, Case] = {}
        for test, case in unloaded.items():
            self.by_file.setdefault(sources.get(test, Source()).file or case.file or test, case)
        self._missing_names = set(missing_names)
        self._known: dict[Source, bool] = {}

    def stopped(self, source: Source) -> Case | None:
        """The error in the test's file."""
        return self.by_file.get(source.file)

    def affects(self, source: Source) -> bool:
        if source not in self._known:
            self._known[source] = self._affects(source)
        return self._known[source]

    def _affects(self, source: Source) -> bool:
        error = self.stopped(source)
        if error is None or not source.text:
            return False
        words = set(_WORD.findall(source.text))
        language = language_of(source.file)
        if words & language.missing_names(error.message) or words & self._missing_names:
            return True
        # Where code and tests share a file, the lines of the joined file are not those of either version.
        if language.inline_tests and "tests/" not in source.file:
            return False
        lines = re.findall(rf"{re.escape(posixpath.basename(source.file))}:(\d{{1,9}})", error.message)
        return any(source.line <= int(line) <= source.last_line for line in lines)
