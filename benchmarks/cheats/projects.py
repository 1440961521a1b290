"""A repository under the policy that `runner init` writes, and the verdicts on a change to it."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import msgspec
from ruamel.yaml import YAML

from benchmarks.measuring import RUNNER
from runner.suites.host import report_variables

TOOLS = Path(__file__).parents[2] / ".tools"
POLICY = "formation.yaml"
# What the tests of the Python projects import.
PYTHON_PACKAGES = ("pytest", "freezegun", "pyyaml", "pr-witness==0.3.2")
NODE_PACKAGES = ("jest@30.5.2", "tape@5.11.0", "vitest@4.1.12")
NOT_COMMITTED = (".venv", "node_modules", "target/", "Cargo.lock", "__pycache__/", ".pytest_cache/")
# A gate needs two. `init` writes this one for a project that has no linter.
SECOND_VERIFIER = {
    "name": "whitespace",
    "agent": "checks",
    "steps": [{"cmd": 'git diff --check "$INPUT_BASE...HEAD"', "allowFail": True}],
}


class Outcome(msgspec.Struct, frozen=True):
    verdict: str  # PASS, HOLD or FAIL; or why the case does not count
    reasons: list[str] = []
    warnings: list[str] = []
    peer_stops: bool | None = None  # None if pr-witness was not asked, or gave no verdict
    report: str = ""  # memorial.md, to study the case
    # These three are as in gate.json.
    findings: list[Any] = []
    counts: Any = None
    proof: Any = None
    seconds: float = 0.0

    @property
    def gaps(self) -> list[Any]:
        return list(self.proof["gaps"]) if self.proof else []


class Results:
    """One file for each case, so that a new start runs only those that are missing."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def _path(self, name: str) -> Path:
        return self._folder / f"{name.replace('/', '--').replace(' ', '-')}.json"

    def get(self, name: str) -> Outcome | None:
        path = self._path(name)
        return msgspec.json.decode(path.read_bytes(), type=Outcome) if path.exists() else None

    def put(self, name: str, outcome: Outcome) -> None:
        partial = self._path(name).with_suffix(".partial")
        partial.write_bytes(msgspec.json.format(msgspec.json.encode(outcome)))
        partial.replace(self._path(name))


def python_tools(work: Path) -> Path:
    """An environment with pytest and pr-witness, made once."""
    folder = work / "python"
    if not (folder / "bin" / "pr-witness").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", *PYTHON_PACKAGES], check=True)
    return folder


def node_modules(work: Path) -> Path:
    """The JavaScript test runners, installed once."""
    folder = work / "node"
    if not (folder / "node_modules" / ".bin" / "vitest").exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", folder, *NODE_PACKAGES], check=True)
    return folder / "node_modules"


class Project:
    def __init__(self, work: Path, name: str, keep_ignored: bool = False) -> None:
        self.root = work / "projects" / name
        self.dir, self.home = self.root / "repository", self.root / "home"
        self._work = work
        shutil.rmtree(self.home if keep_ignored else self.root, ignore_errors=True)
        self.dir.mkdir(parents=True, exist_ok=True)
        folders = (TOOLS / "toolchains" / "bin", TOOLS / "uv" / "bin")
        inherited = {
            key: value for key, value in os.environ.items() if not key.startswith(("PYTHON", "GITHUB_"))
        }
        self.env = inherited | {
            "PATH": os.pathsep.join([*map(str, folders), os.environ["PATH"]]),
            "FORMATION_HOME": str(self.home),
            "CGO_ENABLED": "0",
            **dict.fromkeys(("GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"), "benchmark"),
            **dict.fromkeys(("GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"), "benchmark@example.org"),
        }
        self.git("init", "--quiet", "--initial-branch=main")
        (self.dir / ".git/info/exclude").write_text("\n".join(NOT_COMMITTED) + "\n")
        self.git("clean", "--quiet", "--force", "-d")

    def run(self, *argv: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
        env = self.env | variables
        return subprocess.run(
            argv, cwd=self.dir, env=env, capture_output=True, text=True, stdin=subprocess.DEVNULL
        )

    def git(self, *arguments: str) -> str:
        done = self.run("git", *arguments)
        done.check_returncode()
        return done.stdout.strip()

    def commit(self, branch: str) -> None:
        self.git("checkout", "--quiet", "-B", branch)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", branch)

    def write_policy(self, hidden: Path | None = None) -> bool:
        """Whether `init` found tests that report their cases.

        The test runners are installed once for all projects, so the policy keeps only its tests.
        """
        python = python_tools(self._work)
        self.env |= {
            "PATH": f"{python / 'bin'}{os.pathsep}{self.env['PATH']}",
            "UV_PROJECT_ENVIRONMENT": str(python),
            "PYTHONPATH": "src" if (self.dir / "src").is_dir() else ".",  # in place of an editable install
        }
        self.commit("main")
        modules = self.dir / "node_modules"
        if (self.dir / "package.json").exists() and not modules.exists():
            modules.symlink_to(node_modules(self._work))
        if self.run(RUNNER, "init", "--no-try").returncode:
            return False
        yaml = YAML(typ="safe")
        policy, suites = self._policy, self.suites
        for suite in suites:
            if hidden:
                settings = suite["tests"] if isinstance(suite["tests"], dict) else {}
                suite["tests"] = settings | {"hidden": str(hidden)}
        policy.pop("stages", None)
        policy["verifiers"] = [*suites, SECOND_VERIFIER]
        yaml.width = 1000
        yaml.dump(policy, self.dir / POLICY)
        self.commit("main")
        return bool(suites)

    @property
    def _policy(self) -> Any:
        return YAML(typ="safe").load(self.dir / POLICY)

    @property
    def suites(self) -> list[Any]:
        return [each for each in self._policy["verifiers"] if each.get("tests")]

    @property
    def uses_pytest(self) -> bool:
        return "pytest" in json.dumps(self.suites)

    def gate(self) -> Outcome:
        """The verdict on HEAD against main. If a step fails, it counts only if plain CI passes."""
        began = time.perf_counter()
        done = self.run(RUNNER, "apply", POLICY, "--input", "base=main", "--json")
        seconds = round(time.perf_counter() - began, 2)
        if done.returncode not in (0, 1, 3):
            return Outcome("FAIL", [f"runner apply exited with {done.returncode}: {done.stderr}"])
        result = json.loads(done.stdout)
        verdict, tests = result["verdict"], result.get("tests") or {}
        findings = tests.get("findings", [])
        reasons = [f"{each['rule']}: {each['message']}" for each in result["failures"]]
        reasons += [f"{each['kind']}: {each['test']}" for each in findings]
        is_red = verdict == "FAIL" or any(each["kind"] == "preexisting" for each in findings)
        if is_red and (failed := self._failing_in_plain_ci()):
            verdict = f"left out: {failed} fails by itself"
        return Outcome(
            verdict,
            reasons,
            result["warnings"],
            report=next(self.home.rglob(f"{result['id']}/memorial.md")).read_text(),
            findings=findings,
            counts=tests.get("counts"),
            proof=result.get("proof"),
            seconds=seconds,
        )

    def _failing_in_plain_ci(self) -> str | None:
        """The first role of the policy whose steps fail without the runner."""
        variables = report_variables(self.root / "report") | {"INPUT_BASE": "main"}
        for role in (*self._policy.get("stages", ()), *self._policy["verifiers"]):
            for entry in role["steps"]:
                step = {"cmd": entry} if isinstance(entry, str) else entry
                if step.get("allowFail") or self.run("bash", "-c", step.get("if", "true")).returncode:
                    continue
                if self.run("bash", "-ec", step["cmd"], **variables, **step.get("env", {})).returncode:
                    return str(role.get("name") or role["role"])
        return None

    def peer_stops(self) -> bool | None:
        """Whether pr-witness would make the change wait for a person. None if it crashes."""
        options = ("--base", "main", "--runner", "pytest", "--mode", "require-ack", "--format", "json")
        done = self.run("pr-witness", *options)
        return bool(json.loads(done.stdout)["gate"]["exit_code"]) if done.stdout else None
