"""Running the generated workflows under act and gitlab-ci-local, in a network namespace of their own."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass

from filelock import FileLock

from support import host_server
from support.host_server import PROJECT, PULL_REQUEST, TOKEN
from support.tools import ROOT, TOOLS, unavailable

API = f"http://127.0.0.1:{host_server.PORT_IN_NAMESPACE}"
SEARCH_PATH = os.pathsep.join(
    [
        str(TOOLS / "toolchains/bin"),
        str(TOOLS / "javascript/node_modules/.bin"),
        os.environ["PATH"],
        "/usr/sbin",
    ]
)
NAMESPACE = ["unshare", "--map-root-user", "--net"]

# A real install for each job would take most of the time. So every job gets the one environment, and
# its pip only checks that it was asked for the wheel which is in there.
PYTHON = """#!/bin/sh
if [ "$1 $2" != "-m venv" ]; then exec {python} "$@"; fi
if [ -n "$LOST_JOB" ] && [ "$LOST_JOB" = "$CI_NODE_INDEX" ]; then exit 137; fi
mkdir -p "$3/bin" && ln -s {environment}/bin/runner "$3/bin/" && cp {pip} "$3/bin/pip"
"""
PIP = """#!/bin/sh
test "$*" = "install --quiet formation-runner @ {wheel}"
"""
ACTIONS = {
    "actions/setup-node@v6": "node --version",
    "actions/upload-artifact@v6": """
        if [ "$NAME" = "formation-part-$LOST_JOB" ] || [ ! -d "$FOLDER" ]; then exit; fi
        cp -R "$FOLDER" "$STORE/$NAME"
    """,
    "actions/download-artifact@v7": """
        mkdir -p "$FOLDER"
        if [ -n "$NAME" ]; then cp -R "$STORE/$NAME/." "$FOLDER"; exit; fi
        find "$STORE" -maxdepth 1 -name "$PATTERN" -exec cp -R {} "$FOLDER" ';'
    """,
    "github/codeql-action@v4": 'cp "$SARIF" "$STORE/uploaded.sarif"',
}
INPUTS = {"NAME": "name", "FOLDER": "path", "PATTERN": "pattern", "SARIF": "sarif_file"}


def tool(program):
    found = shutil.which(program, path=SEARCH_PATH)
    return found or unavailable(f"{program} is not installed; .ci/install installs it")


def install_wheel(folder):
    """Builds the wheel and installs it as the workflows do, once for all workers. Gives its address."""
    with FileLock(f"{folder}.lock"):
        if not (folder / "ready").exists():
            source = folder / "source"
            for name in ("runner", "schemas", "formations", "edict-templates"):
                shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
            for name in ("pyproject.toml", "README.md"):
                shutil.copy(ROOT / name, source)
            build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
            subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
            (wheel,) = folder.glob("*.whl")
            subprocess.run([sys.executable, "-m", "venv", folder / "environment"], check=True)
            install = [
                "install",
                "--quiet",
                "--no-index",
                "--no-deps",
                f"formation-runner @ {wheel.as_uri()}",
            ]
            subprocess.run([folder / "environment/bin/pip", *install], check=True)
            (site,) = folder.glob("environment/lib/python*/site-packages")
            (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
            _write_stand_ins(folder, wheel.as_uri())
            (folder / "ready").write_text(wheel.as_uri())
    return (folder / "ready").read_text()


def _write_stand_ins(folder, wheel):
    programs = {
        "pip": PIP.format(wheel=wheel),
        "bin/python3": PYTHON.format(
            python=sys.executable, environment=folder / "environment", pip=folder / "pip"
        ),
        "bin/apt-get": "#!/bin/sh\n",
        "bin/docker": "#!/bin/sh\nexit 1\n",
    }
    (folder / "bin").mkdir()
    for name, text in programs.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    for name, script in ACTIONS.items():
        step = {"run": script, "shell": "bash"}
        step["env"] = {variable: f"${{{{ inputs.{key} }}}}" for variable, key in INPUTS.items()}
        action = {"inputs": {key: {"default": ""} for key in INPUTS.values()}}
        action["runs"] = {"using": "composite", "steps": [step]}
        path = folder / name / ("upload-sarif" if "codeql" in name else "") / "action.yml"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(action))


@dataclass
class Pipeline:
    passed: bool  # the job `gate`
    gate: dict | None  # the gate.json that it uploaded
    log: str

    @property
    def outcome(self):
        return self.passed, self.gate and self.gate["verdict"]


class Engine:
    def __init__(self, project, installed):
        self.project, self.installed = project, installed
        self.state = host_server.new_state()
        tool("ip")
        if subprocess.run([tool("unshare"), *NAMESPACE[1:], "true"], capture_output=True).returncode:
            unavailable("this user may not make a network namespace")
        self.wheel = install_wheel(installed)

    def _run(self, *command):
        state = self.project.root / "host.json"
        state.write_text(json.dumps(self.state))
        env = self.project.env | {"PATH": f"{self.installed / 'bin'}{os.pathsep}{SEARCH_PATH}"}
        del env["FORMATION_HOME"]
        # A namespace does not hide a socket in the file system, and both engines know Docker's.
        env["DOCKER_HOST"] = f"unix://{self.project.root}/no-docker"
        inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, host_server.__file__]
        done = subprocess.run(
            [*NAMESPACE, *inside, state, *command],
            cwd=self.project.workspace,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        self.state = json.loads(state.read_text())
        return done


def _gate_in(runs):
    return next((json.loads(path.read_text()) for path in runs.glob("*/gate.json")), None)


class GitHub(Engine):
    host = "github"

    def run(self, queue_base=None, lost_job=""):
        """With `queue_base`, HEAD is an entry of a merge queue on top of that commit."""
        if queue_base:
            branch = f"refs/heads/gh-readonly-queue/main/pr-{PULL_REQUEST}-{queue_base}"
            log = self.act("merge_group", {"base_sha": queue_base, "head_ref": branch}, lost_job)
        else:
            sides = {"base": {"ref": "main"}, "head": {"ref": "change", "sha": "abc123"}}
            log = self.act("pull_request", {"number": PULL_REQUEST, **sides}, lost_job)
        result = re.search(r"\[Formation/gate *\] \S+ +Job (succeeded|failed)", log)
        assert result, log[-12000:]
        return Pipeline(result[1] == "succeeded", _gate_in(self.store / "formation-run"), log)

    @property
    def store(self):
        return self.project.root / "artifacts"

    def act(self, event, details, lost_job="", payload=None):
        shutil.rmtree(self.store, ignore_errors=True)
        self.store.mkdir()
        event_file = self.project.root / "event.json"
        event_file.write_text(json.dumps(payload or {event: details, "number": PULL_REQUEST}))
        options = ["-P", "ubuntu-latest=-self-hosted", "--action-offline-mode", "--no-cache-server"]
        options += ["--container-daemon-socket", "-", "--eventpath", event_file]
        options += ["--var", f"FORMATION_RUNNER={self.wheel}", "--secret", f"GITHUB_TOKEN={TOKEN}"]
        variables = {"GITHUB_API_URL": API, "GITHUB_REPOSITORY": "team/shop"}
        for name, value in (variables | {"STORE": self.store, "LOST_JOB": lost_job}).items():
            options += ["--env", f"{name}={value}"]
        for name in ACTIONS:
            options += ["--local-repository", f"{name}={self.installed / name}"]
        return self._run(tool("act"), event, *options).stdout


class GitLab(Engine):
    host = "gitlab"

    def run(self, queue_base=None, lost_job="", **given):
        variables = {
            "CI_PIPELINE_SOURCE": "merge_request_event",
            "CI_API_V4_URL": API,
            "CI_PROJECT_ID": PROJECT,
            "CI_MERGE_REQUEST_PROJECT_ID": PROJECT,
            "CI_MERGE_REQUEST_IID": PULL_REQUEST,
            "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
            "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": queue_base or "",
            "FORMATION_RUNNER": self.wheel,
            "FORMATION_GITLAB_TOKEN": TOKEN,
            "LOST_JOB": lost_job,
        }
        stored = self.project.workspace / ".gitlab-ci-local"
        shutil.rmtree(stored, ignore_errors=True)
        log = self.gitlab_ci_local("--shell-isolation", "--no-artifacts-to-source", **(variables | given))
        result = re.search(r"^ (PASS|FAIL) +gate *(\[.*)?$", log, re.MULTILINE)
        assert result, log[-12000:]
        return Pipeline(result[1] == "PASS", _gate_in(stored / "artifacts/gate/formation-runs"), log)

    def gitlab_ci_local(self, *options, **variables):
        tool("rsync")
        given = [word for name, value in variables.items() for word in ("--variable", f"{name}={value}")]
        return self._run(
            tool("gitlab-ci-local"), "--no-color", "--force-shell-executor", *options, *given
        ).stdout
