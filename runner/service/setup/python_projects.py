"""Python projects: pip, uv, Poetry or PDM, with pytest, Django's runner or tox."""

import re
import shlex

from msgspec import Struct

from runner.model.variables import INSTALL_VARIABLE
from runner.service.setup.project_files import ProjectFiles, table
from runner.service.setup.python_linters import used_linters
from runner.service.setup.python_requirements import RequirementList, requirement_lists, test_environment
from runner.service.setup.toolchains import REPORT, TESTS, Check, Command, Toolchain
from runner.suites.host import UNITTEST_VARIABLE

# Poetry's and PDM's own `run` find an environment by the project's path, so they miss it in a copy.
_IN_VENV = 'PATH="$PWD/.venv/bin:$PATH" '
_PIP = ".venv/bin/python -m pip install --quiet"
_MAKE_VENV = "test -d .venv || python3 -m venv .venv"
_ADD_PIP = "test -e .venv/bin/pip3 || .venv/bin/python -m ensurepip"  # uv makes environments without it
# The gate compares results test by test, so one failure must not stop the others.
_PYTEST_OPTIONS = f"--maxfail=0 --continue-on-collection-errors --junitxml {REPORT}"
_REPORT_IN_QUOTES = REPORT.replace('"', "'")
# Read at each install, since a change may add one.
_PRINT_DEPENDENCIES = (
    'import tomllib; project = tomllib.load(open("pyproject.toml", "rb"))["project"]; '
    'print(*project.get("dependencies", []), sep="\\n")'
)
_DEPENDENCIES = ".venv/dependencies.txt"
_NOT_PACKAGED = re.compile(r"(?:tests?|docs?|examples?|scripts|tools|benchmarks?|conftest|noxfile|manage)\b")
_LOCKS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm"}
# pytest alone does not collect a tests.py, as unittest does.
_UNITTEST_FILES = "-o 'python_files=test*.py *_test.py'"


class _Needs(Struct, frozen=True):
    lists: list[RequirementList]  # all that the project has
    for_tests: RequirementList | None
    linters: dict[str, RequirementList]  # each with the list that names it

    @property
    def has_pytest(self) -> bool:
        return _list_with("pytest", self.lists) is not None

    def names(self, kind: str) -> list[str]:
        wanted = [self.for_tests, *self.linters.values()]
        return list(dict.fromkeys(each.name for each in wanted if each and each.kind == kind))


def detect(files: ProjectFiles) -> Toolchain | None:
    if not _has_tests(files):
        return None
    manager = next((name for lock, name in _LOCKS.items() if files.has(f"/{lock}")), None)
    lists = requirement_lists(files)
    if manager:
        lists = [each for each in lists if each.kind in ("main", "extra", "group")]
    linters, commands, notes = {}, {}, []
    for linter, text in used_linters(files):
        if found := _list_with(linter.package, lists):
            linters[linter.package], commands[linter] = found, text
        else:
            notes.append(f"{linter.package} is left out: it is not among the project's dependencies.")
    for_tests = _list_with("pytest", lists) or next((each for each in lists if each.named_for_tests), None)
    needs = _Needs(lists, for_tests, linters)

    django = _django_tests(files)
    env, outputs = {}, (".venv/",)
    prefix = test_prefix = _IN_VENV
    if manager == "uv":
        install = _uv_install(files, needs)
        prefix = test_prefix = "uv run --no-sync "
        if not needs.has_pytest:
            test_prefix += "--with pytest "
    elif manager:
        install = _locked_install(manager, needs)
    else:
        install = _pip_install(files, needs, _missing("django-admin" if django else "pytest", *linters))
        # So that the tests import this checkout, and not a copy that was installed earlier.
        env = {"PYTHONPATH": "src" if files.has("/src/**/*.py") else "."}

    checks = []
    if django and not _list_with("pytest-django", lists):
        command = Command(f'{prefix}python "${UNITTEST_VARIABLE}" {django}', env)
        build = tuple(Command(f"{prefix}python {each}", env) for each in _django_build(files))
        checks.append(Check(TESTS, command, "junit", build, without_report=f"{prefix}python {django}"))
    for program in ("pytest", "python -m pytest"):  # the second also puts the folder on sys.path
        plain = f"{test_prefix}{program} -q"
        if _has_files_that_pytest_skips(files):
            plain += f" {_UNITTEST_FILES}"
        command = Command(f"{plain} {_PYTEST_OPTIONS}", env)
        checks.append(Check(TESTS, command, "junit", without_report=plain))
    if not manager and files.has("/tox.ini", "/tox.toml"):
        tox = Command(f"{_MAKE_VENV}\n{_ADD_PIP}\n{_PIP} tox", condition=_missing("tox"))
        plain = f"{_IN_VENV}tox run -e py"
        options = (
            f'PYTEST_ADDOPTS="${{PYTEST_ADDOPTS-}} {_PYTEST_OPTIONS.replace(REPORT, _REPORT_IN_QUOTES)}"'
        )
        command = Command(f"{options} {plain} -x testenv.pass_env+=PYTEST_ADDOPTS,PYTHONPATH")
        checks.append(Check(TESTS, command, "junit", install=(tox,), without_report=plain))
        checks.append(Check(TESTS, Command(plain), install=(tox,)))
    for linter, text in commands.items():
        name = linter.verifier
        if any(check.name == name for check in checks):
            name += f"-{linter.package}"
        checks.append(Check(name, Command(prefix + text), only_new=True))
    return Toolchain("python", (install,), tuple(checks), manager, outputs=outputs, notes=tuple(notes))


def _is_package(files: ProjectFiles) -> bool:
    return files.has("/setup.py") or bool({"project", "build-system"} & files.toml("pyproject.toml").keys())


def _can_be_built(files: ProjectFiles) -> bool:
    """An application may use pyproject.toml only for its dependencies. setuptools refuses to guess then."""
    pyproject = files.toml("pyproject.toml")
    if files.has("/setup.py") or "build-system" in pyproject or "setuptools" in table(pyproject, "tool"):
        return True
    names = {name.partition("/")[0] for name in files.matching("*.py") if not _NOT_PACKAGED.match(name)}
    packages = {name for name in names if not name.endswith(".py")}
    return "project" in pyproject and ("src" in packages or len(packages or names) <= 1)


def _has_tests(files: ProjectFiles) -> bool:
    if files.has("/pytest.ini", "/conftest.py", "/test_*.py", "/test*/**/test_*.py", "/test*/**/*_test.py"):
        return True
    if "pytest" in table(files.toml("pyproject.toml"), "tool"):
        return True
    is_project = _is_package(files) or files.has("/requirements*.txt", "/manage.py")
    return is_project and files.has("test_*.py", "*_test.py", "tests.py", "/test*/*.py")


def _django_tests(files: ProjectFiles) -> str | None:
    """The arguments with which Python starts Django's test runner."""
    for script in files.matching("/runtests.py", "/run_tests.py", "/tests/runtests.py"):
        if "django" in files.text(script) and "pytest" not in files.text(script):
            return script
    if "django" in files.text("manage.py"):
        return "manage.py test --noinput"
    for settings in files.matching("/test*/*settings.py", "/*/tests/settings.py"):
        if "INSTALLED_APPS" in files.text(settings):
            module = settings.removesuffix(".py").replace("/", ".")
            return shlex.join(["-m", "django", "test", "--noinput", f"--settings={module}"])
    for script in files.matching("/*/manage.py"):  # it may also be that of a sample
        folder = script.removesuffix("manage.py")
        has_all_tests = all(name.startswith(folder) for name in files.matching("test*.py"))
        if has_all_tests and "django" in files.text(script):
            return shlex.join([script, "test", "--noinput", folder])
    return None


def _django_build(files: ProjectFiles) -> list[str]:
    """With a manifest of static files, no page renders before they are collected."""
    settings = "\n".join(map(files.text, files.matching("/*/settings.py")))
    stays_in_project = re.search(r"(?m)^STATIC_ROOT = [\w.(]*BASE_DIR(?: /|,) [\"']\w", settings)
    if files.has("/manage.py") and "ManifestStaticFilesStorage" in settings and stays_in_project:
        return ["manage.py collectstatic --noinput"]
    return []


def _has_files_that_pytest_skips(files: ProjectFiles) -> bool:
    settings = "\n".join(map(files.text, ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini")))
    has_tests = any("def test" in files.text(name) for name in files.matching("tests.py", "/test.py"))
    return has_tests and "python_files" not in settings


def _list_with(package: str, lists: list[RequirementList]) -> RequirementList | None:
    return next((each for each in lists if each.requirement_for(package)), None)


def _options(option: str, values: list[str]) -> list[str]:
    return [word for value in values for word in (option, value)]


def _uv_install(files: ProjectFiles, needs: _Needs) -> Command:
    # Without --inexact, uv would remove what else a developer has put into .venv.
    words = ["uv", "sync", "--locked", "--inexact"]
    if "workspace" in table(files.toml("pyproject.toml"), "tool", "uv"):
        words.append("--all-packages")
    words += _options("--extra", needs.names("extra")) + _options("--group", needs.names("group"))
    return Command(shlex.join(words))


def _locked_install(manager: str, needs: _Needs) -> Command:
    extras, groups = needs.names("extra"), needs.names("group")
    if manager == "poetry":
        install = ["poetry", "install", *_options("--extras", extras), *_options("--with", groups)]
        lines = ["test -d .venv || poetry run python -m venv .venv", shlex.join(install)]
    else:
        lines = [shlex.join(["pdm", "sync", *_options("--group", extras + groups)])]
    if not needs.has_pytest:
        lines += [f"{manager} run python -m ensurepip", f"{manager} run python -m pip install --quiet pytest"]
    return Command("\n".join(lines))


def _pip_install(files: ProjectFiles, needs: _Needs, condition: str) -> Command:
    environment = test_environment(files)
    extras, groups, requirement_files = list(environment.extras), list(environment.groups), []
    requirements = list(environment.requirements)
    if files.has("/requirements.txt"):
        requirement_files.append("requirements.txt")
    if for_tests := needs.for_tests:
        if for_tests.kind == "extra":
            extras.append(for_tests.name)
        elif for_tests.kind == "file":
            requirement_files.append(for_tests.name)
        elif for_tests.name in table(files.toml("pyproject.toml"), "dependency-groups"):
            groups.append(for_tests.name)
        elif for_tests.kind != "main":
            requirements += for_tests.requirements
    # Only the linter's own line, with its version: its list may be large. Stubs and plugins follow.
    requirements += [source.requirement_for(name) or name for name, source in needs.linters.items()]
    for source in filter(None, map(needs.linters.get, ("mypy", "pyright"))):
        requirements += [each for each in source.requirements if re.match(r"types-|[\w-]+-stubs\b", each)]
    if with_flake8 := needs.linters.get("flake8"):  # without a plugin, it does not even read pyproject.toml
        requirements += [each for each in with_flake8.requirements if re.match(r"(?i)flake8[-_]", each)]
    if not needs.has_pytest:
        requirements.append("pytest")

    words = []
    lines = [_MAKE_VENV, _ADD_PIP]
    if _can_be_built(files):
        words += ["-e", f".[{','.join(dict.fromkeys(extras))}]" if extras else "."]
    elif _is_package(files):
        lines.append(f".venv/bin/python -c '{_PRINT_DEPENDENCIES}' > {_DEPENDENCIES}")
        requirement_files.append(_DEPENDENCIES)
        lists = [each for each in needs.lists if each.kind == "extra" and each.name in extras]
        requirements += [requirement for each in lists for requirement in each.requirements]
    words += _options("--group", list(dict.fromkeys(groups)))
    words += _options("-r", list(dict.fromkeys(requirement_files)))
    for requirement in dict.fromkeys(requirements):
        if option := re.fullmatch(r"(-[rce])\s*(.+)", requirement):
            words += () if option[2] in requirement_files else option.groups()
        else:
            words.append(requirement)
    if groups:
        lines.append(f"{_PIP} 'pip>=25.1'")  # the first that knows --group
    lines.append(f"{_PIP} {shlex.join(words)}")
    return Command("\n".join(lines), condition=condition)


def _missing(*programs: str) -> str:
    """A developer's own environment is used as it is."""
    return f'test -n "${{{INSTALL_VARIABLE}-}}" || ! {_IN_VENV}hash {shlex.join(programs)}'
