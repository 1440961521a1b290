"""What diff-cover and catchscore say about a change to a pytest project."""

import json
import subprocess
from pathlib import Path

from benchmarks.cheats.projects import Project, python_tools

PACKAGES = ("diff-cover==12.1.0", "catchscore==0.1.0", "pytest-cov")


def install(work: Path) -> None:
    programs = python_tools(work) / "bin"
    if not (programs / "catchscore").exists():
        subprocess.run([programs / "pip", "install", "--quiet", *PACKAGES], check=True)


def diff_cover_flags(project: Project) -> bool:
    """Whether no test runs some changed line of the product."""
    report, data = project.root / "coverage.xml", str(project.root / "coverage")
    project.run("pytest", "-q", "--cov=.", f"--cov-report=xml:{report}", COVERAGE_FILE=data)
    options = ("--compare-branch=main", "--fail-under=100", "--exclude", "*/tests/*")
    return project.run("diff-cover", report, *options).returncode != 0


def catchscore_flags(project: Project) -> bool:
    """Whether a fault survives, or it finds a test tampered with."""
    result = json.loads(project.run("catchscore", "--base", "main", "--json").stdout or "{}")
    return bool(result.get("survivors") or result.get("integrity"))
