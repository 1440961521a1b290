"""Which files belong to the tests: their helpers, data and snapshots too, and what decides how they run."""

import fnmatch
import posixpath
from collections.abc import Iterable

from runner.languages import LANGUAGES, MANIFESTS, is_source, language_of, manifest_of
from runner.languages.language import Splitter
from runner.model.globs import Globs

_TEST_SETTINGS = (
    *(name for language in LANGUAGES for name in language.test_settings),
    *(".env.test", "Makefile", "GNUmakefile", "justfile"),
)
# Names of files, in any folder.
TEST_CONFIGURATION = (*_TEST_SETTINGS, *MANIFESTS)
_WITH_WILDCARDS = [pattern for pattern in TEST_CONFIGURATION if "*" in pattern]

_TESTS = (
    *("tests/", "test/", "testdata/", "test_data/", "test-data/"),
    *("testutil/", "testutils/", "test_utils/", "test-utils/", "test-utils.*", "testUtils.*"),
    *("testhelper/", "testhelpers/", "test[-_]helpers/", "test[-_]helper*.*"),
    *("*.test.*", "*.spec.*", "*.snap", "*.golden", "run[-_]tests*", "runtests*", "/scripts/test"),
    *(glob for language in LANGUAGES for glob in language.test_globs),
)
# A product may have a package of such a name, so here only the files that are not source count.
_DATA_FOLDERS = ("fixtures/", "snapshots/", "golden/", "goldens/", "expected/", "spec/", "testing/")

_DOCUMENTATION = Globs(
    [
        *("*.md", "*.rst", "*.adoc", "/docs/", "/doc/"),
        *(
            name + suffix
            for name in ("README", "LICENSE", "COPYING", "NOTICE", "AUTHORS", "CHANGELOG")
            for suffix in ("", ".txt")
        ),
    ]
)
# Source that a project runs by hand, builds itself with, or has copied in. Its tests need not run it.
_BESIDE_THE_PRODUCT = Globs(
    [
        *("/docs/", "/doc/", "examples/", "/example/", "benchmarks/", "benches/", "/bench/", "/benchmark/"),
        *("/fuzz/", "/scripts/", "/tools/", "/.*/", "/setup.py", "build.rs", "/*.config.*", "/.*"),
        *("*.d.ts", "*.d.[cm]ts", "vendor/", "_vendor/", "third_party/"),
    ]
)


def is_product(path: str) -> bool:
    return path not in _BESIDE_THE_PRODUCT


def is_documentation(path: str) -> bool:
    return path in _DOCUMENTATION and not is_source(path) and not is_test_configuration(path)


def is_test_configuration(path: str) -> bool:
    name = posixpath.basename(path)
    return name in TEST_CONFIGURATION or any(fnmatch.fnmatchcase(name, each) for each in _WITH_WILDCARDS)


def splitter_of(path: str) -> Splitter | None:
    """None unless a file of this name may hold both product and tests."""
    manifest = manifest_of(path)
    return manifest.splitter if manifest else language_of(path).inline_tests


class TestFiles:
    """The usual test files and those that `more` names. A glob that starts with `!` takes files out."""

    __test__ = False  # pytest would otherwise collect this class by its name

    def __init__(self, more: Iterable[str] = ()) -> None:
        own = list(more)
        self._sources = Globs([*_TESTS, *_TEST_SETTINGS, *own])
        self._others = Globs([*_TESTS, *_TEST_SETTINGS, *_DATA_FOLDERS, *own])
        self._taken_out = Globs(each[1:] for each in own if each.startswith("!"))

    def takes_out(self, path: str) -> bool:
        """Whether the document says that this file is code."""
        return path in self._taken_out

    def __contains__(self, path: str) -> bool:
        if is_source(path):
            return path in self._sources
        return path in self._others
