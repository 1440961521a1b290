"""The registry of linters, type checkers, coverage tools and task runners, and the files that steer them."""

import posixpath
import re

from runner.languages import LANGUAGES
from runner.languages.language import CheckTool, Splitter, ToolUse
from runner.languages.manifest_sections import ini_splitter, json_splitter, toml_splitter

_OF_ANY_LANGUAGE = (
    CheckTool(("make", "gmake", "MAKE"), ("Makefile", "makefile", "GNUmakefile"), use=ToolUse.TASKS),
    CheckTool(("just",), ("justfile", "Justfile", ".justfile"), use=ToolUse.TASKS),
    CheckTool(("task",), ("Taskfile.yml", "Taskfile.yaml"), use=ToolUse.TASKS),
    CheckTool(("mise",), ("mise.toml", ".mise.toml"), use=ToolUse.TASKS),
    CheckTool(("pre-commit", "prek"), (".pre-commit-config.yaml",), use=ToolUse.TASKS),
    CheckTool(("lefthook",), ("lefthook.yml", ".lefthook.yml"), use=ToolUse.TASKS),
    CheckTool(("diff --check",), (".gitattributes",)),
    CheckTool(("markdownlint",), (".markdownlint*",)),
    CheckTool(("yamllint",), (".yamllint*",)),
    CheckTool(("hadolint",), (".hadolint.y*ml",)),
    CheckTool(("actionlint",), ("actionlint.y*ml",)),
    CheckTool(("semgrep",), (".semgrep*",)),
    CheckTool(("gitleaks",), (".gitleaks*",)),
    CheckTool(("typos",), ("typos.toml", "[._]typos.toml"), {"pyproject.toml": ("tool.typos",)}),
    CheckTool(("editorconfig-checker", "prettier", "shfmt", "ktlint", "dotnet"), (".editorconfig",)),
)
CHECK_TOOLS = (*(tool for language in LANGUAGES for tool in language.check_tools), *_OF_ANY_LANGUAGE)


def section_splitter(path: str, sections: tuple[str, ...]) -> Splitter:
    """Its part `tests` is these sections of the file."""
    match posixpath.splitext(path)[1]:
        case ".toml":
            return toml_splitter(*sections)
        case ".json":
            return json_splitter(*sections)
    return ini_splitter(rf"\[(?:{'|'.join(map(re.escape, sections))})[\]:.-]")


def part_for(tool: CheckTool, path: str, text: str) -> str:
    """What the tool reads of one of its files."""
    sections = tool.sections.get(posixpath.basename(path))
    return section_splitter(path, sections).split(text).tests if sections else text
