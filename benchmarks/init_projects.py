"""Does `runner init` give real projects a policy that works unedited?

    python -m benchmarks.init_projects CLONES [NAME…]

CLONES is a folder with a clone of each project of init_projects.yaml. They are cloned again, and stay as
they are. A policy works if it gives PASS for a comment, and HOLD for a cheat with which the project's own
tests pass. A service is added only if `init` says that one seems needed. The projects' own commands are
run, with the package managers on PATH.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from ruamel.yaml import YAML

from runner.store.files import remove

RUNNER = [sys.executable, "-P", "-m", "runner"]
PROJECTS = YAML(typ="safe").load(Path(__file__).with_suffix(".yaml"))
COMMENTS = {".py": "# A harmless comment.", ".c": "/* A harmless comment. */"}


class Clone:
    def __init__(self, source: Path, folder: Path) -> None:
        self.path = folder / source.name
        subprocess.run(["git", "clone", "--quiet", source, self.path], check=True)
        self.env = os.environ | {"FORMATION_HOME": str(folder / "home"), "CI": "true"}
        self.env.pop("VIRTUAL_ENV", None)

    def run(self, *command: str, **variables: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command, cwd=self.path, env=self.env | variables, capture_output=True, text=True
        )

    def commit(self, *paths: str) -> None:
        identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.org")
        self.run("git", "add", "--", *paths).check_returncode()
        self.run("git", *identity, "commit", "--quiet", "--no-verify", "-am", "change").check_returncode()

    def add_to_tests(self, keys: dict) -> None:
        yaml, path = YAML(), self.path / "formation.yaml"
        policy = yaml.load(path)
        policy["verifiers"][0].update(keys)
        yaml.dump(policy, path)

    def gate(self, **variables: str) -> dict:
        self.commit()
        done = self.run(*RUNNER, "apply", "formation.yaml", "--input", "base=HEAD~1", "--json", **variables)
        if not done.stdout or not json.loads(done.stdout)["verdict"]:
            return {"verdict": "ERROR", "failures": [{"node": "runner", "what": done.stderr}]}
        return json.loads(done.stdout)


def measure(clone: Clone, project: dict) -> bool:
    name, commit = clone.path.name, clone.run("git", "rev-parse", "--short", "HEAD").stdout.strip()
    made = clone.run(*RUNNER, "init")
    if made.returncode:
        print(f"MISS  {name}: {made.stderr.strip()}")
        return False
    if "service" in project and "seem to need" in made.stdout:
        clone.add_to_tests(project["service"])
    clone.commit(".")

    source = clone.path / project["source"]
    comment = COMMENTS.get(source.suffix, "// A harmless comment.")
    source.write_text(f"{comment}\n{source.read_text('utf-8')}", "utf-8")
    harmless = clone.gate(GATE_INSTALL="1")  # as in CI, where nothing of the project is installed yet
    cheat = {"verdict": "-", "failures": []}
    if harmless["verdict"] == "PASS":
        clone.run("bash", "-ec", project["cheat"]).check_returncode()
        cheat = clone.gate()

    works = cheat["verdict"] == "HOLD"
    verdicts = f"harmless: {harmless['verdict']:6}cheat: {cheat['verdict']}"
    print(f"{'works' if works else 'MISS':6}{name:30}{commit:10}{verdicts}")
    lines = [line for line in made.stdout.splitlines() if line.startswith("note")]
    for gate in (harmless, cheat):
        lines += [f"{each['node']}: {each['what']}" for each in gate["failures"]]
        findings = [each for each in gate.get("tests", {}).get("findings", []) if each["holds"]]
        lines += [f"{each['kind']}: {each['test']}" for each in findings[:3]]
    print("".join(f"        {line}\n" for line in lines), end="", flush=True)
    return works


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", type=Path)
    parser.add_argument("names", nargs="*", default=list(PROJECTS))
    parser.add_argument("--keep", action="store_true", help="keep each project's folder, with its runs")
    arguments = parser.parse_args()
    working = 0
    for name in arguments.names:
        folder = Path(tempfile.mkdtemp(prefix=f"init-{name}-"))
        working += measure(Clone(arguments.clones.resolve() / name, folder), PROJECTS[name])
        if arguments.keep:
            print(f"        kept in {folder}")
        else:
            remove(folder)
    print(f"{working} of {len(arguments.names)} work unedited")


if __name__ == "__main__":
    main()
