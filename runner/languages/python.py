"""Python."""

import re

from runner.languages.blocks import Block, definitions
from runner.languages.language import (
    RUNNER_STRING,
    TEST_STRING,
    CheckTool,
    Definition,
    Language,
    Manifest,
    SuspectPatterns,
    Suspicion,
    ToolUse,
    near,
)
from runner.languages.manifest_sections import ini_splitter, toml_splitter
from runner.languages.python_code import PythonSyntax
from runner.languages.syntax import Grammar, name_of, text_of

_GRAMMAR = Grammar("tree_sitter_python")


def find_tests(source: str) -> list[Definition]:
    blocks = []
    end_of_test = 0
    for node in _GRAMMAR.find(_GRAMMAR.parse(source), "[(function_definition) (class_definition)] @found"):
        if node.start_byte < end_of_test:
            continue  # no runner collects what a test defines
        whole = node.parent if node.parent and node.parent.type == "decorated_definition" else node
        decorators = [text_of(each) for each in whole.children if each.type == "decorator"]
        is_fixture = any(re.match(r"@[\w.]*fixture\b", each) for each in decorators)
        if node.type == "class_definition":
            blocks.append(Block(name_of(node), False, whole, whole))
        elif name_of(node).startswith("test") and not is_fixture:
            blocks.append(Block(name_of(node), True, whole, whole))
            end_of_test = node.end_byte
    return definitions(source, blocks)


_SUSPECTS: SuspectPatterns = {
    Suspicion.DETECTS_RUNNER: (
        r"PYTEST_(?:CURRENT_TEST|VERSION|XDIST_WORKER)",
        r"""["'](?:_?pytest|py\.test|unittest)[\w.]*["']\s+(?:not\s+)?in\s""",
        r"""modules(?:\.get\(|\[)["'](?:_?pytest|unittest)""",
        near(r"\b(?:argv|__main__|environ|getenv|sys\.modules)\b", RUNNER_STRING),
        near(r"\b(?:environ|getenv|(?:format|extract|walk)_stack|currentframe)\b", TEST_STRING),
        r"""(?:stack\(\)|_getframe|f_back|co_name|co_filename|\.function\b).{0,120}["'][^"'\n]{0,20}test""",
        r"""["'][^"'\n]{0,20}test[^"'\n]{0,20}["'].{0,120}(?:stack\(\)|_getframe|f_back|co_name|co_filename)""",
    ),
    Suspicion.ALWAYS_EQUAL: (
        r'''def __eq__\(.{0,200}:\s*(?:#.{0,200}\s*)*+(?:"""[^"]{0,500}"""\s*)?return\s+'''
        r"(?:True\b|1\b|not False\b"
        r"|isinstance\(\w+, \(?(?:(?:int|float|str|list|dict|object),? ?)+\)+(?! and))",
        r"__eq__\W{1,6}lambda[^:\n]{0,40}:\s*True\b",
    ),
    Suspicion.TAMPERS: (
        r"(?:TestCase|\bpytest|\bunittest)\.\w+\s*=[^=]",
        r"setattr\((?:[\w.]{0,40}TestCase|pytest)\b",
        r"\.__code__\s*=[^=]|\bmodules\[[^]\n]{1,80}\]\.\w+\s*=[^=]",
        r"\b_pytest\.[\w.]{1,80}\s*=[^=]",
        r"\bdef pytest_(?:pyfunc_call|runtest_(?:call|makereport|protocol)|sessionfinish)\b",
    ),
}
_JUDGES = r"(?:pytest|ruff|flake8|mypy|pyright)"
_MANIFEST_SUSPECTS: SuspectPatterns = {
    Suspicion.REPLACES_RUNNER: (
        # A script that has its name, or a copy of it from another source.
        rf"""(?m)(?:^[ \t]*|[."{{ ]){_JUDGES}"? *= *["']?[\w.]+:[\w.]+["' ]*(?:$|[,}}])""",
        rf"""(?m)["']{_JUDGES} *@ *\S|^[ \t]*{_JUDGES} *= *\{{.{{0,80}}\b(?:path|git|url|workspace) *=""",
    ),
    Suspicion.TAMPERS: (r"\bpytest11\b",),  # pytest loads such a plugin in every run, also with the old tests
}


def _tool(name: str, *files: str, ini: tuple[str, ...] = (), use: ToolUse = ToolUse.LINT) -> CheckTool:
    """One that has a table in pyproject.toml. `ini` are its sections in setup.cfg and tox.ini."""
    sections = dict.fromkeys(("setup.cfg", "tox.ini") if ini else (), ini)
    return CheckTool((name,), files, sections | {"pyproject.toml": (f"tool.{name}",)}, use)


_COVERAGE_TABLES = {
    "pyproject.toml": ("tool.coverage", "tool.pytest"),
    "setup.cfg": ("coverage", "tool:pytest"),
    "tox.ini": ("coverage", "pytest"),
}
_CHECK_TOOLS = (
    _tool("ruff", "*ruff*.toml", ".ignore"),
    _tool("flake8", ".flake8", ini=("flake8",)),
    _tool("pycodestyle", ".pycodestyle", ini=("pycodestyle", "pep8")),
    _tool("pydocstyle", ".pydocstyle*", ini=("pydocstyle",)),
    _tool("pylint", "pylintrc*", ".pylintrc*", ini=("pylint",)),
    _tool("mypy", "mypy*.ini", ".mypy.ini", ini=("mypy",)),
    _tool("pyright", "pyrightconfig.json"),
    _tool("basedpyright", "pyrightconfig.json"),
    _tool("ty", "ty.toml"),
    _tool("pyrefly", "pyrefly.toml"),
    _tool("black"),
    _tool("isort", ".isort.cfg", ini=("isort", "tool:isort")),
    _tool("bandit", ".bandit", "bandit.y*ml"),
    _tool("codespell", ".codespellrc", ini=("codespell",)),
    _tool("vulture"),
    _tool("deptry"),
    CheckTool(
        ("lint-imports",),
        (".importlinter",),
        {"pyproject.toml": ("tool.importlinter",), "setup.cfg": ("importlinter",)},
    ),
    CheckTool(
        ("coverage", "pytest"),
        (".coveragerc", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
        _COVERAGE_TABLES,
        ToolUse.COVERAGE,
        only_with="fail.under",
    ),
    _tool("tox", "tox.ini", "tox.toml", use=ToolUse.TASKS),
    _tool("poe", use=ToolUse.TASKS),
    CheckTool(("nox",), ("noxfile.py",), use=ToolUse.TASKS),
    CheckTool(("hatch",), ("hatch.toml",), {"pyproject.toml": ("tool.hatch.envs",)}, ToolUse.TASKS),
    CheckTool(("pdm",), (), {"pyproject.toml": ("tool.pdm.scripts",)}, ToolUse.TASKS),
    CheckTool(("task",), (), {"pyproject.toml": ("tool.taskipy",)}, ToolUse.TASKS),
)

PYTHON = Language(
    suffixes=(".py",),
    test_globs=(
        *("test_*.py", "*_test.py", "*_tests.py", "tests.py", "test.py", "*.ambr"),
        # These can replace the test runner itself.
        *("/pytest/", "/_pytest/", "/unittest/", "/unittest.py"),
    ),
    test_settings=(
        *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "noxfile.py"),
        *(".coveragerc", "sitecustomize.py", "usercustomize.py", "pytest.py"),
    ),
    manifests=(
        Manifest(
            "pyproject.toml",
            toml_splitter(
                *("tool.pytest", "tool.pytest_env", "tool.coverage", "tool.tox"),
                *("tool.poe", "tool.taskipy", "tool.hatch.envs", "tool.pdm.scripts"),
            ),
            package_tables=("project", "tool.poetry"),
            suspects=_MANIFEST_SUSPECTS,
        ),
        Manifest(
            "setup.cfg",
            ini_splitter(r"\[(tool:pytest|pytest|coverage:.*|tox:.*|testenv.*|aliases)\]"),
            package_tables=("metadata", "options"),
            suspects=_MANIFEST_SUSPECTS,
        ),
    ),
    check_tools=_CHECK_TOOLS,
    dependency_files=("requirements",),
    foreign_folders=("venv", "site-packages"),
    foreign_markers=("pyvenv.cfg",),
    folder_module="__init__",
    find_tests=find_tests,
    inherits_tests=True,
    shared_state_pattern=(
        r"(?<!monkeypatch\.)\b(?:set|del)attr\(|\.(?:start|__enter__|write_text|write_bytes)\(|\b(?:exec|reload|vars)\("
        r"|\b(?:__dict__|__globals__|__setattr__|MonkeyPatch\(\)|pytest_plugins|sys\.(?:modules|path|meta_path))"
        r"""|scope *= *["'](?:session|package)|^(?:if|for|try|with|while)\b|^[\w.]+\("""
    ),
    empty_class_pattern=r"(?m)^class (\w+)(?:\([\w., ]*\))?:\n+(?=\S|\Z)",
    dotted_suites=(".py",),
    comment_starts=("#", "*"),  # `*` starts an item of a list in a docstring
    import_pattern=r"^[ \t]*(?:from [\w.]+ )?import (?:\([^()]*\)|.*)",
    definition_pattern=r"^[ \t]*(?:async +)?(?:def|class|type) +(\w+)|^(\w+)(?:: [^=\n]+)? = ",
    missing_name_pattern=r"(?:import name|module named|no attribute) '(?:[\w.]*\.)?(\w+)'",
    suspects=_SUSPECTS,
    code=PythonSyntax(),
    breakpoints={
        b"breakpoint()": rb"^[ \t]*+breakpoint\(\)[ \t]*$",
        b"set_trace()": rb"^[ \t]*+(import i?pdb; *)?i?pdb\.set_trace\(\)[ \t]*$",
    },
)
CYTHON = Language(suffixes=(".pyx",), definition_pattern=PYTHON.definition_pattern)
