"""The one list of the files that decide which tests run, and how."""

import fnmatch

TEST_CONFIGURATION = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", "tox.ini", "noxfile.py", "setup.cfg"),
    *("pyproject.toml", ".coveragerc", "sitecustomize.py", "package.json", "jest.config.*"),
    *(".mocharc*", "karma.conf.*", "playwright.config.*", "Cargo.toml", "nextest.toml", "Makefile"),
    *("vitest.config.*", "phpunit.xml*", ".rspec", "pom.xml", "build.gradle*"),
)


def is_test_configuration(path: str) -> bool:
    name = path.rpartition("/")[2]
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in TEST_CONFIGURATION)
