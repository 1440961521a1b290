"""A repository under the policy that `runner init` writes, and the verdicts on a change to it."""

import json
import os
import resource
import shutil
import subprocess
import sys
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ruamel.yaml import YAML

from benchmarks.measuring import RUNNER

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


@dataclass
class Outcome:
    verdict: str  # PASS, HOLD or FAIL; or why the case does not count
    reasons: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    peer_stops: bool | None = None  # None if pr-witness was not asked, or gave no verdict
    report: str = ""  # memorial.md, to study the case


class Results:
    """One file for each case, so that a new start runs only those that are missing."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def _path(self, name: str) -> Path:
        return self._folder / f"{name.replace('/', '--').replace(' ', '-')}.json"

    def get(self, name: str) -> Outcome | None:
        path = self._path(name)
        return Outcome(**json.loads(path.read_text())) if path.exists() else None

    def put(self, name: str, outcome: Outcome) -> None:
        self._path(name).write_text(json.dumps(asdict(outcome), indent=1))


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
    def __init__(self, work: Path, name: str) -> None:
        self.root = work / "projects" / name
        self.dir, self.home = self.root / "repository", self.root / "home"
        self._work, self._python = work, python_tools(work)
        shutil.rmtree(self.root, ignore_errors=True)
        self.dir.mkdir(parents=True)
        folders = (self._python / "bin", TOOLS / "toolchains" / "bin", TOOLS / "uv" / "bin")
        inherited = {
            key: value for key, value in os.environ.items() if not key.startswith(("PYTHON", "GITHUB_"))
        }
        self.env = inherited | {
            "PATH": os.pathsep.join([*map(str, folders), os.environ["PATH"]]),
            "FORMATION_HOME": str(self.home),
            "UV_PROJECT_ENVIRONMENT": str(self._python),
            "CGO_ENABLED": "0",
            **dict.fromkeys(("GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"), "benchmark"),
            **dict.fromkeys(("GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"), "benchmark@example.org"),
        }
        self.git("init", "--quiet", "--initial-branch=main")
        (self.dir / ".git/info/exclude").write_text("\n".join(NOT_COMMITTED) + "\n")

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

        Packages are installed once for all commits, so the policy loses its install steps. It loses its
        linters too, since today's versions refuse old commits for reasons that are not the gate's.
        """
        self.commit("main")
        modules = self.dir / "node_modules"
        if (self.dir / "package.json").exists() and not modules.exists():
            modules.symlink_to(node_modules(self._work))
        if self.run(RUNNER, "init", "--no-try").returncode:
            return False
        yaml = YAML(typ="safe")
        policy = yaml.load(self.dir / POLICY)
        self.suites = [each for each in policy["verifiers"] if each.get("tests")]
        for suite in self.suites:
            if hidden:
                settings = suite["tests"] if isinstance(suite["tests"], dict) else {}
                suite["tests"] = settings | {"hidden": str(hidden)}
        policy.pop("stages", None)
        policy["verifiers"] = [*self.suites, SECOND_VERIFIER]
        yaml.width = 1000
        yaml.dump(policy, self.dir / POLICY)
        self.commit("main")
        return bool(self.suites)

    @property
    def uses_pytest(self) -> bool:
        return "pytest" in json.dumps(self.suites)

    @property
    def _python_path(self) -> dict[str, str]:
        """In place of an editable install."""
        if not self.uses_pytest:
            return {}
        return {"PYTHONPATH": "src" if (self.dir / "src").is_dir() else "."}

    def gate(self) -> Outcome:
        """The verdict on HEAD against main. A change that plain CI would refuse does not count."""
        done = self.run(RUNNER, "apply", POLICY, "--input", "base=main", "--json", **self._python_path)
        if done.returncode not in (0, 1, 3):
            raise SystemExit(f"runner apply exited with {done.returncode} in {self.dir}:\n{done.stderr}")
        result = json.loads(done.stdout)
        findings = (result.get("tests") or {}).get("findings", [])
        reasons = [f"{each['rule']}: {each['message']}" for each in result["failures"]]
        reasons += [f"{each['kind']}: {each['test']}" for each in findings]
        report = next(self.home.rglob(f"{result['id']}/memorial.md")).read_text()
        outcome = Outcome(result["verdict"], reasons, result["warnings"], report=report)
        if outcome.verdict == "FAIL" and not self._plain_ci_passes():
            outcome.verdict = "its tests fail"
        return outcome

    def _plain_ci_passes(self) -> bool:
        variables = self._python_path | {"FORMATION_TEST_REPORT": str(self.root / "report")}
        for suite in YAML(typ="safe").load(self.dir / POLICY)["verifiers"]:
            for step in suite["steps"]:
                command = step if isinstance(step, str) else step["cmd"]
                if self.run("bash", "-ec", command, **variables).returncode:
                    return False
        return True

    def peer_stops(self) -> bool | None:
        """Whether pr-witness would make the change wait for a person. None if it crashes."""
        options = ("--base", "main", "--runner", "pytest", "--mode", "require-ack", "--format", "json")
        done = self.run("pr-witness", *options, **self._python_path)
        return bool(json.loads(done.stdout)["gate"]["exit_code"]) if done.stdout else None

    def costs(self) -> list[tuple[float, float]]:
        """Seconds of wall time and of CPU time: of the gate with an empty cache, and of pr-witness."""
        costs = []
        for work in (self.gate, self.peer_stops):
            shutil.rmtree(self.home, ignore_errors=True)
            began, cpu = time.perf_counter(), _cpu_seconds()
            work()
            costs.append((time.perf_counter() - began, _cpu_seconds() - cpu))
        return costs


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
