"""The one list of test files: tests, their helpers, data and snapshots, and what decides how they run."""

import fnmatch
import posixpath
from collections.abc import Iterable

from runner.model.globs import Globs

# These describe the product too, so only their sections about tests count as test files.
MANIFESTS = (
    "pyproject.toml",
    "setup.cfg",
    "package.json",
    "Cargo.toml",
    "go.mod",
    "pom.xml",
    "build.gradle*",
)
_RUNNER_SETTINGS = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "noxfile.py"),
    *(".coveragerc", "sitecustomize.py", "usercustomize.py", "pytest.py"),
    *("jest.config.*", "jest.setup.*", "setupTests.*", "vitest.config.*", "vitest.setup.*"),
    *("vitest.workspace.*", "vite.config.*", ".mocharc*", "karma.conf.*", "playwright.config.*"),
    *("babel.config.*", ".babelrc*", ".swcrc", "ava.config.*", ".taprc"),
    *("bunfig.toml", ".npmrc", ".env.test"),
    *("go.work", "nextest.toml", "phpunit.xml*", ".rspec", "Makefile", "GNUmakefile", "justfile"),
)
# Names of files, in any folder.
TEST_CONFIGURATION = (*_RUNNER_SETTINGS, *MANIFESTS)
_WITH_WILDCARDS = [pattern for pattern in TEST_CONFIGURATION if "*" in pattern]

_TESTS = (
    *("tests/", "test/", "__tests__/", "__mocks__/", "__snapshots__/", "__fixtures__/"),
    *("testdata/", "test_data/", "test-data/", "testutil/", "testutils/", "test_utils/", "test-utils/"),
    *("testhelper/", "testhelpers/", "test[-_]helpers/", "test[-_]helper*.*", "test-utils.*", "testUtils.*"),
    *("test_*.py", "*_test.py", "*_tests.py", "tests.py", "test.py", "*_test.go", "tests.rs", "*_tests.rs"),
    *("*.test.*", "*.spec.*", "*.test-d.ts", "*[-_]test.[jt]s", "*[-_]test.[cm][jt]s", "test-*.js"),
    *("test.[jt]s", "test.[cm][jt]s", "tests.[jt]s", "*_spec.rb", "*_test.rb", "spec_helper.rb", "*.bats"),
    *("/t/", "*.snap", "*.ambr", "*.golden", "test.sh", "run[-_]tests*", "runtests*", "/scripts/test"),
    # These can replace the test runner itself.
    *("/pytest/", "/_pytest/", "/unittest/", "/unittest.py", "**/node_modules/.bin/", "**/.cargo/config*"),
)
# A product may have a package of such a name, so here only the files that are not source count.
_DATA_FOLDERS = ("fixtures/", "snapshots/", "golden/", "goldens/", "expected/", "spec/", "testing/")
_SOURCE_SUFFIXES = frozenset(
    {
        *(".py", ".pyx", ".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx", ".vue", ".svelte"),
        *(".go", ".rs", ".c", ".h", ".cc", ".cpp", ".hpp", ".java", ".kt", ".scala", ".cs", ".swift"),
        *(".rb", ".php", ".pl", ".pm", ".t", ".lua", ".ex", ".exs", ".sh", ".bats"),
    }
)


def is_test_configuration(path: str) -> bool:
    name = posixpath.basename(path)
    return name in TEST_CONFIGURATION or any(fnmatch.fnmatchcase(name, each) for each in _WITH_WILDCARDS)


def is_source(path: str) -> bool:
    return posixpath.splitext(path)[1] in _SOURCE_SUFFIXES


class TestFiles:
    """The usual test files and those that `more` names. A glob that starts with `!` takes files out."""

    __test__ = False  # pytest would otherwise collect this class by its name

    def __init__(self, more: Iterable[str] = ()) -> None:
        own = list(more)
        self._sources = Globs([*_TESTS, *_RUNNER_SETTINGS, *own])
        self._others = Globs([*_TESTS, *_RUNNER_SETTINGS, *_DATA_FOLDERS, *own])
        self._taken_out = Globs(each[1:] for each in own if each.startswith("!"))

    def takes_out(self, path: str) -> bool:
        """Whether the document says that this file is code."""
        return path in self._taken_out

    def __contains__(self, path: str) -> bool:
        if is_source(path):
            return path in self._sources
        return path in self._others
