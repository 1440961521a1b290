"""Telling from a project's files how it is installed, tested and linted."""

import json
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from runner.model.codec import Json
from runner.model.errors import Refused

# The workflows set this. On a developer's machine the gate must not pip-install into their Python.
_ONLY_IN_CI = 'test -n "${GATE_INSTALL-}"'


@dataclass(frozen=True)
class Toolchain:
    name: str
    test: str
    lint: str | None
    install: tuple[Json | str, ...] = ()  # steps
    env: dict[str, str] = field(default_factory=dict)
    configuration: tuple[str, ...] = ()  # globs of the files that decide what the tests do
    outputs: tuple[str, ...] = ()  # what the commands leave behind, beyond the audit's own list


def toolchains_of(project: Path) -> list[Toolchain]:
    """Every language that has tests here. A Makefile counts only where no language does."""
    detectors: tuple[Callable[[Path], Toolchain | None], ...] = (_python, _node, _rust, _go)
    found = [toolchain for detect in detectors if (toolchain := detect(project))]
    return found or list(filter(None, [_make(project)]))


def _python(project: Path) -> Toolchain | None:
    pyproject = _parsed(project / "pyproject.toml", tomllib.loads)
    packaged = bool({"project", "build-system"} & pyproject.keys()) or _has(project, "setup.py")
    tested = _has(project, "pytest.ini", "conftest.py", "test_*.py", "test*/test_*.py", "test*/*/test_*.py")
    if not (packaged or tested or "pytest" in pyproject.get("tool", {})):
        return None
    linter = None
    if _has(project, "ruff.toml", ".ruff.toml") or "ruff" in pyproject.get("tool", {}):
        linter = "ruff check"
    elif _has(project, ".flake8") or "[flake8]" in _text(project / "setup.cfg") + _text(project / "tox.ini"):
        linter = "flake8"

    install: Json | str
    if _has(project, "uv.lock"):
        run, install = "uv run ", "uv sync --locked"
    elif _has(project, "poetry.lock"):
        run, install = "poetry run ", "poetry install"
    else:
        wanted = [*_requirements(project, pyproject, packaged), "pytest", *(linter or "").split()[:1]]
        run, install = "", {"if": _ONLY_IN_CI, "cmd": f"python -m pip install {' '.join(wanted)}"}
    return Toolchain(
        "python",
        test=f"{run}pytest -q",
        lint=run + (linter or "python3 -m compileall -q -f -x '(^|/)(\\.[^./]|venv/|node_modules/)' ."),
        install=(install,),
        # So that the tests import this checkout, and not a copy that was installed earlier.
        env={} if run else {"PYTHONPATH": "src" if _has(project, "src/*.py", "src/*/*.py") else "."},
        configuration=("conftest.py", "pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini"),
    )


def _requirements(project: Path, pyproject: Json, packaged: bool) -> list[str]:
    def for_tests(names: Json) -> str | None:
        return next((name for name in ("test", "tests", "testing", "dev") if name in names), None)

    extra = for_tests(pyproject.get("project", {}).get("optional-dependencies", {}))
    group = for_tests(pyproject.get("dependency-groups", {}))
    files = (
        *("requirements.txt", "requirements-dev.txt", "requirements-test.txt", "test-requirements.txt"),
        *("requirements/test.txt", "requirements/tests.txt", "tests/requirements.txt"),
    )
    return [
        *([f"-e '.[{extra}]'" if extra else "-e ."] if packaged else []),
        *([f"--group {group}"] if group else []),
        *(f"-r {name}" for name in files if _has(project, name)),
    ]


def _node(project: Path) -> Toolchain | None:
    package = _parsed(project / "package.json", json.loads)
    scripts = package.get("scripts") or {}
    if "no test specified" in str(scripts.get("test", "no test specified")):  # what `npm init` writes
        return None
    locks = {
        "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
        "yarn.lock": "yarn install --frozen-lockfile",
        "package-lock.json": "npm ci",
    }
    install = next((locks[name] for name in locks if _has(project, name)), "npm install --no-package-lock")
    manager = install.split()[0]
    script = next((name for name in ("lint", "typecheck", "check") if name in scripts), None)
    covered = re.search(r"\b(nyc|c8)\b|--coverage", " ".join(map(str, scripts.values())))
    return Toolchain(
        "node",
        test=f"{manager} test",
        lint=script and f"{manager} run {script}",
        install=(install,) if {"dependencies", "devDependencies", "workspaces"} & package.keys() else (),
        configuration=("package.json", "jest.config.*", "vitest.config.*", ".mocharc*"),
        outputs=("coverage/",) if covered else (),
    )


def _rust(project: Path) -> Toolchain | None:
    if not _has(project, "Cargo.toml"):
        return None
    locked = _has(project, "Cargo.lock")
    return Toolchain(
        "rust",
        test="cargo test --workspace",
        lint="cargo clippy --workspace",
        install=("cargo fetch --locked" if locked else "cargo fetch",),
        configuration=("Cargo.toml", ".cargo/", "nextest.toml"),
        outputs=("target/",) if locked else ("target/", "Cargo.lock"),
    )


def _go(project: Path) -> Toolchain | None:
    if not _has(project, "go.mod"):
        return None
    install, configuration = ("go mod download",), ("go.mod", "go.work")
    return Toolchain("go", "go test ./...", "go vet ./...", install, configuration=configuration)


def _make(project: Path) -> Toolchain | None:
    names = ("GNUmakefile", "makefile", "Makefile")
    rules = re.findall(r"^([\w .-]+):(?!=)", "\n".join(_text(project / name) for name in names), re.MULTILINE)
    targets = " ".join(rules).split()
    if (test := next((name for name in ("test", "tests", "check") if name in targets), None)) is None:
        return None
    lint = next((name for name in ("lint", "check") if name in targets and name != test), None)
    # Only `isolate` may write, so it builds. Without `all`, the first target could be anything.
    install = ("make all",) if "all" in targets else ()
    return Toolchain("make", f"make {test}", lint and f"make {lint}", install, configuration=(*names, "*.mk"))


def _has(project: Path, *patterns: str) -> bool:
    return any(next(project.glob(pattern), None) for pattern in patterns)


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace") if path.is_file() else ""


def _parsed(path: Path, parse: Callable[[str], object]) -> Json:
    try:
        content = parse(text) if (text := _text(path)) else {}
    except ValueError as error:
        raise Refused(f"cannot tell how this project is tested: {path.name}: {error}") from None
    return content if isinstance(content, dict) else {}
