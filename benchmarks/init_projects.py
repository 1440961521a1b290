"""Does `runner init` give real projects a policy that works unedited?

    python -m benchmarks.init_projects CLONE…

Each project is cloned again, so the given clones stay as they are. A policy works if it passes a harmless
change, and if its tests fail a change that breaks the code. The projects' own commands are run, with the
package managers on PATH.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from runner.languages.file_kinds import is_test_configuration

RUNNER = [sys.executable, "-P", "-m", "runner"]
COMMENTS = {".py": "#", ".js": "//", ".ts": "//", ".go": "//", ".rs": "//"}


class Clone:
    def __init__(self, source: Path, folder: Path) -> None:
        self.path = folder / source.name
        subprocess.run(["git", "clone", "--quiet", source, self.path], check=True)
        # As in CI, where nothing of the project is installed yet.
        self.env = os.environ | {"FORMATION_HOME": str(folder / "home"), "GATE_INSTALL": "1", "CI": "true"}
        self.env.pop("VIRTUAL_ENV", None)

    def run(self, *command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, cwd=self.path, env=self.env, capture_output=True, text=True)

    def commit(self, *paths: str) -> None:
        identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.org")
        self.run("git", "add", "--", *paths).check_returncode()
        self.run("git", *identity, "commit", "--quiet", "--no-verify", "-m", "change").check_returncode()

    def main_source_file(self) -> Path:
        """The one, outside the tests, that the most commits have changed."""
        changes = Counter(self.run("git", "log", "--format=", "--name-only").stdout.splitlines())
        for name, _ in changes.most_common():
            path = self.path / name
            other = is_test_configuration(name) or any(
                word in name for word in ("test", "spec", "example", "bench", "docs/", ".d.ts", "setup.py")
            )
            if path.suffix in COMMENTS and path.is_file() and not other:
                return path
        raise SystemExit(f"{self.path.name} has no source file")

    def gate(self, path: Path, added: str) -> dict:
        path.write_text(path.read_text("utf-8") + added, "utf-8")
        self.commit(str(path))
        done = self.run(*RUNNER, "apply", "formation.yaml", "--input", "base=HEAD~1", "--json")
        if not done.stdout:
            return {"verdict": "ERROR", "failures": [{"node": "runner", "what": done.stderr}]}
        return json.loads(done.stdout)


def measure(source: Path, verbose: bool) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        clone = Clone(source, Path(folder))
        made = clone.run(*RUNNER, "init")
        if made.returncode:
            print(f"MISS  {source.name}: {made.stderr.strip()}")
            return False
        clone.commit(".")
        policy, path = (clone.path / "formation.yaml").read_text("utf-8"), clone.main_source_file()
        harmless = clone.gate(path, f"\n{COMMENTS[path.suffix]} A harmless comment.\n")
        broken = clone.gate(path, "\n)(\n") if harmless["verdict"] == "PASS" else {"failures": []}

    # A type checker or the build may notice the fault before the tests do.
    caught = any(each["node"].startswith(("verifier/", "isolate")) for each in broken["failures"])
    works = harmless["verdict"] == "PASS" and caught
    reports = "with" if "\n    tests:" in policy else "without"
    print(
        f"{'works' if works else 'MISS ':6}{source.name:18}harmless: {harmless['verdict']:6}"
        f"broken: {broken.get('verdict', '-'):6}{reports} test reports"
    )
    for line in made.stdout.splitlines():
        if line.startswith("note"):
            print(f"        {line}")
    for failure in harmless["failures"]:
        print(f"        {failure['node']}: {failure['what']}")
    if verbose:
        print(policy, json.dumps(harmless.get("tests")), json.dumps(broken["failures"]), sep="\n")
    sys.stdout.flush()
    return works


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--verbose", action="store_true", help="also print each policy and what it found")
    arguments = parser.parse_args()
    results = [measure(clone.resolve(), arguments.verbose) for clone in arguments.clones]
    print(f"{sum(results)} of {len(results)} work unedited")


if __name__ == "__main__":
    main()
