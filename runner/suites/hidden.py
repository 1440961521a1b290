"""Hidden tests: what is recorded of their run, and when that fails the gate.

Only names are recorded. Messages would show a test's text, and parameters its inputs. In a recorded
case, `suite` is the name to show, and `name` tells apart the cases that share it.
"""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from runner.languages.file_kinds import TestFiles, is_test_configuration
from runner.model.text import counted, listing
from runner.suites.cases import Case, Result, without_parameters
from runner.suites.change import files_in
from runner.suites.locator import Locator

_PLACEHOLDERS = ("$", "%")


def hidden_cases(
    cases: Sequence[Case], ordinary: Sequence[Case], folder: Path, test_files: TestFiles
) -> list[Case]:
    """The hidden tests among `cases`, every failure, and each hidden test that is missing, as skipped."""
    files = files_in(folder)
    locator = Locator(files, test_files)
    visible = {case.id for case in ordinary}
    recorded, found = [], set()
    for case in cases:
        source = locator.locate(case)
        is_own = bool(source.name)
        if not (is_own or case.is_failure or case.id not in visible):
            continue
        name = case._replace(name=without_parameters(case.name)).id
        if is_own:
            name = f"{source.file}::{source.name}"
            found.add((source.file, source.line, source.name))
        recorded.append(Case(name, hashlib.sha256(case.id.encode()).hexdigest()[:12], case.result))
    for path in files.paths:
        if path not in test_files or is_test_configuration(path):
            continue
        definitions = locator.definitions(path)
        ran = {name for file, _, name in found if file == path}
        # A test with subtests is reported as those. It needs no check if one of them gets one, or ran.
        covered = [each for each in definitions if _is_literal(each.name) or each.name in ran]
        parents = {group for each in covered for group in each.groups}
        for each in definitions:
            is_required = _is_literal(each.name) and each.name not in parents
            if is_required and (path, each.line, each.name) not in found:
                recorded.append(Case(f"{path}::{each.name}", "", Result.SKIPPED))
    return recorded


def _is_literal(name: str) -> bool:
    return bool(name) and not any(sign in name for sign in _PLACEHOLDERS)


def failed_names(cases: Iterable[Case]) -> list[str]:
    return list(dict.fromkeys(case.suite for case in cases if case.is_failure))


def not_run_failures(cases: Sequence[Case]) -> list[str]:
    """`cases` are those of all cells, since a hidden test may belong to one shard."""
    passed = {
        (case.suite, name) for case in cases if case.result is Result.PASSED for name in (case.name, "")
    }
    if not cases:
        return ["No hidden test ran. Put them where the steps look for tests, such as tests/ in that folder."]
    missing = list(dict.fromkeys(case.suite for case in cases if (case.suite, case.name) not in passed))
    if missing:
        return [f"Skipped or not run: {counted(len(missing), 'hidden test')}: {listing(missing, 10)}."]
    return []
