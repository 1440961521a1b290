"""Running the generated workflows under act and gitlab-ci-local, in a network namespace of their own."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass

from runner.service.setup.workflows import PINNED_PACKAGES

from support import host_server
from support.host_server import PROJECT, PULL_REQUEST, TOKEN
from support.project import RUNNER
from support.tools import TOOLS, unavailable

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

WHEEL = "file:///wheels/formation_runner.whl"
PINNED_MODULES = [re.split("[-=]", package)[0] for package in PINNED_PACKAGES]
ONLY_PINNED = f"""
import sys
allowed = {{*sys.stdlib_module_names, "runner", "formation_runner", *{PINNED_MODULES}}}
class OnlyPinned:
    def find_spec(name, *_):
        if name.split(".")[0] not in allowed:
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, OnlyPinned)
from formation_runner import main
sys.exit(main())
"""
# A real install for each job would take most of the time. So a job's new environment holds this
# runner, and a pip that only checks what it is asked for.
PROGRAMS = {
    "bin/python3": f"""
        if [ "$1 $2" != "-m venv" ]; then exec {shlex.quote(sys.executable)} "$@"; fi
        if [ -n "$LOSE_A_PART" ] && [ "$CI_NODE_INDEX" = 1 ]; then exit 137; fi
        mkdir -p "$3/bin" && cp "$(dirname "$0")"/../environment/* "$3/bin"
    """,
    # After an install without dependencies, the runner can import only the pinned packages.
    "environment/runner": f"""
        if [ ! -e "$0.pinned" ]; then exec {shlex.join(RUNNER)} "$@"; fi
        exec {shlex.quote(sys.executable)} -P -c {shlex.quote(ONLY_PINNED)} "$@"
    """,
    "environment/pip": f"""
        case "$*" in
            "install --quiet formation-runner @ {WHEEL}") ;;
            "install --quiet --no-deps --only-binary :all: {" ".join(PINNED_PACKAGES)}") ;;
            "install --quiet --no-deps --no-build-isolation formation-runner @ {WHEEL}")
                touch "$(dirname "$0")/runner.pinned" ;;
            *) exit 1 ;;
        esac
    """,
    "bin/apt-get": "",
    "bin/docker": "exit 1",
}
ACTIONS = {
    # Like the real one, it leaves out hidden files and empty folders, and refuses some characters.
    "actions/upload-artifact@v6": """
        cd "$FOLDER" || exit 0
        if find . | grep '[":<>|*?]'; then exit 1; fi
        artifact=$STORE/$NAME
        if [ "$NAME" = formation-part- ]; then # act gives no strategy.job-index, which ends a part's name
            if [ -n "$LOSE_A_PART" ] && mkdir "$STORE/lost"; then exit 0; fi
            artifact=$artifact$$
        fi
        mkdir "$artifact"
        find . -type f -not -path '*/.*' -exec cp --parents -t "$artifact" {} +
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


def _write_stand_ins(folder):
    for name, script in PROGRAMS.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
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
    def __init__(self, project):
        self.project, self.stand_ins = project, project.root / "stand-ins"
        self.state = host_server.new_state()
        tool("ip")
        if subprocess.run([tool("unshare"), *NAMESPACE[1:], "true"], capture_output=True).returncode:
            unavailable("this user may not make a network namespace")
        _write_stand_ins(self.stand_ins)
        project.env["FORMATION_RUNNER"] = WHEEL  # for `init`. As in a fork, no job gets the variable

    def _run(self, *command):
        state = self.project.root / "host.json"
        state.write_text(json.dumps(self.state))
        env = self.project.env | {"PATH": f"{self.stand_ins / 'bin'}{os.pathsep}{SEARCH_PATH}"}
        del env["FORMATION_HOME"], env["FORMATION_RUNNER"]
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
            timeout=300,
        )
        self.state = json.loads(state.read_text())
        (self.project.root / "engine.log").write_text(done.stdout)
        return done


def _gate_in(runs):
    return next((json.loads(path.read_text()) for path in runs.glob("*/gate.json")), None)


class GitHub(Engine):
    host = "github"

    def run(self, queue_base=None, lose_a_part=False, edited=None):
        """With `queue_base`, HEAD is an entry of a merge queue on top of that commit."""
        if queue_base:
            branch = f"refs/heads/gh-readonly-queue/main/pr-{PULL_REQUEST}-{queue_base}"
            log = self.act("merge_group", {"base_sha": queue_base, "head_ref": branch}, lose_a_part)
        else:
            sides = {"base": {"ref": "main"}, "head": {"ref": "change", "sha": "abc123"}}
            payload = {"number": PULL_REQUEST, "pull_request": {"number": PULL_REQUEST, **sides}}
            if edited:
                payload |= {"action": "edited", "changes": {edited: {"from": "another"}}}
            log = self.act("pull_request", None, lose_a_part, payload)
        result = re.search(r"\[Formation/gate *\] \S+ +Job (succeeded|failed)", log)
        assert result, log[-12000:]
        return Pipeline(result[1] == "succeeded", _gate_in(self.store / "formation-run"), log)

    @property
    def store(self):
        return self.project.root / "artifacts"

    def act(self, event, details, lose_a_part=False, payload=None):
        shutil.rmtree(self.store, ignore_errors=True)
        self.store.mkdir()
        event_file = self.project.root / "event.json"
        event_file.write_text(json.dumps(payload or {event: details, "number": PULL_REQUEST}))
        options = ["-P", "ubuntu-latest=-self-hosted", "--action-offline-mode", "--no-cache-server"]
        options += ["--container-daemon-socket", "-", "--eventpath", event_file]
        options += ["--secret", f"GITHUB_TOKEN={TOKEN}"]
        variables = {"GITHUB_API_URL": API, "GITHUB_REPOSITORY": "team/shop", "GITHUB_RUN_ID": 9}
        for name, value in (
            variables | {"STORE": self.store, "LOSE_A_PART": "1" if lose_a_part else ""}
        ).items():
            options += ["--env", f"{name}={value}"]
        for name in ACTIONS:
            options += ["--local-repository", f"{name}={self.stand_ins / name}"]
        return self._run(tool("act"), event, *options).stdout


class GitLab(Engine):
    host = "gitlab"

    def run(self, queue_base=None, lose_a_part=False, **given):
        variables = {
            "CI_PIPELINE_SOURCE": "merge_request_event",
            "CI_API_V4_URL": f"{API}/api/v4",
            "CI_PROJECT_ID": PROJECT,
            "CI_MERGE_REQUEST_PROJECT_ID": PROJECT,
            "CI_MERGE_REQUEST_IID": PULL_REQUEST,
            "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
            "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": queue_base or "",
            "FORMATION_GITLAB_TOKEN": TOKEN,
            "LOSE_A_PART": "1" if lose_a_part else "",
        }
        stored = self.project.workspace / ".gitlab-ci-local"
        shutil.rmtree(stored, ignore_errors=True)
        options = ("--shell-isolation", "--no-artifacts-to-source", "--no-json-schema-validation")
        log = self.gitlab_ci_local(*options, **(variables | given))
        result = re.search(r"^ (PASS|FAIL) +gate *(\[.*)?$", log, re.MULTILINE)
        assert result, log[-12000:]
        return Pipeline(result[1] == "PASS", _gate_in(stored / "artifacts/gate/formation-runs"), log)

    def gitlab_ci_local(self, *options, **variables):
        tool("rsync")
        given = [word for name, value in variables.items() for word in ("--variable", f"{name}={value}")]
        return self._run(
            tool("gitlab-ci-local"), "--no-color", "--force-shell-executor", *options, *given
        ).stdout
