"""The places where a Python project lists what it needs."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from runner.model.codec import Json
from runner.service.setup.project_files import ProjectFiles, table

Kind = Literal["main", "extra", "group", "file", "environment"]
_TEST_NAMES = ("test", "tests", "testing", "dev")


class RequirementList(Struct, frozen=True):
    kind: Kind  # an `environment` is one of tox's or hatch's
    name: str
    requirements: tuple[str, ...]

    def requirement_for(self, package: str) -> str | None:
        named = re.compile(rf"{re.escape(package)}(?![\w.-])", re.IGNORECASE)
        return next(filter(named.match, self.requirements), None)

    @property
    def rank(self) -> int:
        """Lower for a name that says more clearly that the list is for tests."""
        words = re.split(r"[\W_]+", self.name)
        return next((rank for rank, name in enumerate(_TEST_NAMES) if name in words), len(_TEST_NAMES))

    @property
    def named_for_tests(self) -> bool:
        return self.rank < len(_TEST_NAMES)


class Environment(Struct, frozen=True):
    """What tox or hatch installs before it runs the tests."""

    requirements: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()


def requirement_lists(files: ProjectFiles) -> list[RequirementList]:
    """The likeliest list for tests comes first."""
    pyproject = files.toml("pyproject.toml")
    poetry = table(pyproject, "tool", "poetry")
    main = [*_lines(table(pyproject, "project").get("dependencies")), *table(poetry, "dependencies")]
    lists = [RequirementList("main", "", tuple(main))]

    extras = table(files.ini("setup.cfg"), "options.extras_require") | table(poetry, "extras")
    extras |= table(pyproject, "project", "optional-dependencies")
    # setup.py is a program, so only the usual literal form is read.
    for name, body in re.findall(r"""['"](\w+)['"]\s*:\s*\[(.*?)\]\s*[,}]""", _extras_of(files), re.DOTALL):
        extras[name] = [text for _, text in re.findall(r"""(['"])(.+?)\1""", body)]
    lists += [RequirementList("extra", name, _lines(value)) for name, value in extras.items()]
    lists += [RequirementList("group", name, value) for name, value in _groups(pyproject).items()]
    for name in files.matching("/*requirements*.txt", "/requirements/*.txt", "/test*/requirements*.txt"):
        lists.append(RequirementList("file", name, _lines(files.text(name))))
    for name, section in files.ini("tox.ini").items():
        if name.startswith("testenv:"):
            lists.append(RequirementList("environment", "", _tox_lines(section.get("deps"))))
    lists.append(RequirementList("environment", "", test_environment(files).requirements))
    return sorted(lists, key=lambda each: each.rank)


def test_environment(files: ProjectFiles) -> Environment:
    tool = table(files.toml("pyproject.toml"), "tool")
    tox = (
        table(files.ini("tox.ini"), "testenv")
        or table(files.toml("tox.toml"), "env_run_base")
        or table(tool, "tox", "env_run_base")
    )
    if tox:
        return Environment(*(_tox_lines(tox.get(key)) for key in ("deps", "extras", "dependency_groups")))
    environments = table(tool, "hatch", "envs")
    hatch = table(environments, "test") or table(environments, "hatch-test") or table(environments, "default")
    requirements = _lines(hatch.get("dependencies")) + _lines(hatch.get("extra-dependencies"))
    return Environment(requirements, _lines(hatch.get("features")))


def _extras_of(files: ProjectFiles) -> str:
    return files.text("setup.py").partition("extras_require")[2]


def _groups(pyproject: Json) -> dict[str, tuple[str, ...]]:
    standard, tool = table(pyproject, "dependency-groups"), table(pyproject, "tool")
    groups = {name: tuple(_group_members(standard, name, ())) for name in standard}
    for name, value in table(tool, "pdm", "dev-dependencies").items():
        groups[name] = _lines(value)
    for name, value in table(tool, "poetry", "group").items():
        groups[name] = groups.get(name, ()) + tuple(table(value, "dependencies"))
    older = (*table(tool, "poetry", "dev-dependencies"), *_lines(table(tool, "uv").get("dev-dependencies")))
    if older:
        groups["dev"] = groups.get("dev", ()) + older
    return groups


def _group_members(groups: Json, name: str, seen: tuple[str, ...]) -> Iterator[str]:
    members = groups.get(name)
    if name in seen or not isinstance(members, list):
        return
    yield from _lines(members)
    for member in members:
        if included := table(member).get("include-group"):
            yield from _group_members(groups, str(included), (*seen, name))


def _lines(value: Any) -> tuple[str, ...]:
    if isinstance(value, str):
        value = value.splitlines()
    if not isinstance(value, list):
        return ()
    lines = (re.sub(r"(^|\s)#.*", "", line).strip(" \\\t") for line in value if isinstance(line, str))
    return tuple(filter(None, lines))


def _tox_lines(value: Any) -> tuple[str, ...]:
    """Without the lines that hold for some environments only, or that need tox to expand them."""
    # `!latest: package` holds for every environment but one.
    lines = (re.sub(r"\{tox_?(inidir|root)\}/|^![\w.]+\s*:\s+", "", line) for line in _lines(value))
    return tuple(line for line in lines if "{" not in line and not re.match(r"[\w!,.-]+\s*:\s", line))
