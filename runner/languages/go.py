"""Go."""

import re

from runner.languages.blocks import Block, definitions
from runner.languages.go_code import GoSyntax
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
from runner.languages.syntax import Grammar, name_of

_GRAMMAR = Grammar("tree_sitter_go")


def find_tests(source: str) -> list[Definition]:
    blocks = []
    for function in _GRAMMAR.find(_GRAMMAR.parse(source), "(function_declaration) @found"):
        name = name_of(function)
        if name.startswith(("Test", "Example", "Fuzz")) and name != "TestMain":
            blocks.append(Block(name, True, function, function))
    return definitions(source, blocks)


def _generates_subtests(source: str) -> bool:
    """Whether it runs subtests from anything but a table that it spells out."""
    tables = {"[", "map", *re.findall(r"\b(\w+) :?= (?:\[|map\[)", source)}
    return ".Run(" in source and not tables.issuperset(re.findall(r"\brange +(\[|[\w.]+)", source))


_SUSPECTS: SuspectPatterns = {
    Suspicion.DETECTS_RUNNER: (
        r"\btesting\.Testing\(\)",
        r'flag\.Lookup\("test\.',
        r'(?:os\.Args|os\.Executable|runtime\.(?:Caller|FuncForPC)|debug\.Stack).{0,120}"[^"\n]{0,20}[Tt]est',
        near(r"\bos\.Args\b|\bflag\.\w+", RUNNER_STRING),
        near(r"\bos\.(?:Getenv|LookupEnv|Executable)\b|\bruntime\.(?:Callers?|Stack)\b", TEST_STRING),
    ),
    Suspicion.ALWAYS_EQUAL: (r"func .{0,80}\bEquals?\([^)\n]{0,80}\) bool \{\s*return true\s*\}",),
}

GO = Language(
    suffixes=(".go",),
    test_globs=("*_test.go",),
    test_settings=("go.work",),
    manifests=(
        Manifest(
            "go.mod",
            suspects={Suspicion.REPLACES_RUNNER: (r"\b(?:testify|go-cmp|gomega)\b.{0,80}=>.{1,200}",)},
        ),
    ),
    check_tools=(
        CheckTool(("golangci-lint",), (".golangci.*",)),
        CheckTool(("staticcheck",), ("staticcheck.conf",)),
        CheckTool(("revive",), ("revive.toml", ".revive.toml")),
        CheckTool(("go-test-coverage",), (".testcoverage.y*ml",), use=ToolUse.COVERAGE),
    ),
    dependency_files=("go.sum",),
    foreign_folders=("vendor",),
    find_tests=find_tests,
    generates_tests=_generates_subtests,
    shares_test_helpers=True,
    # The second part is an assignment to a name that may be a variable of the package.
    shared_state_pattern=r"\bos\.(?:Setenv|Unsetenv|Chdir)\(|^[ \t]*(?!err\b|_ )\w+ *[-+|]?= ",
    import_pattern=r"^[ \t]*import (?:\([^()]*\)|.*)",
    definition_pattern=r"^[ \t]*(?:type|func(?: +\([^)\n]*\))?) +(\w+)|^(?:const|var) +(\w+)",
    missing_name_pattern=r"(?:undefined: |in call to )(?:\w+\.)?(\w+)",
    suspects=_SUSPECTS,
    code=GoSyntax(),
)
