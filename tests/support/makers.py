"""Real agent programs and the `api` back end, run against the scripted model of model_server.py.

The programs come from .tools/ alone. They get the project's environment, which is built from nothing,
and run in a network namespace that has only loopback.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from support import model_server
from support.project import RUNNER, STAGES
from support.tools import TOOLS, unavailable

KEY = "dummy-key-for-the-scripted-model"
PROGRAMS = TOOLS / "agents" / "node_modules" / ".bin"
INSIDE = f"http://127.0.0.1:{model_server.PORT}"
SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"


@cache
def has_namespaces():
    trial = "unshare -rn ip link set lo up"
    return subprocess.run(trial, shell=True, env={"PATH": SYSTEM_PATH}, capture_output=True).returncode == 0


def program(name):
    if not (PROGRAMS / name).exists() or not shutil.which("node"):
        unavailable(f"{name} is not in .tools/; .ci/install installs it")
    if not has_namespaces():
        unavailable("`unshare -rn ip link set lo up` fails here, so agents cannot be kept off the network")
    return str(PROGRAMS / name)


def call(name, **arguments):
    return {"call": name, "with": arguments}


def receipt(role, **fields):
    return {"reply": {"role": role, "verdict": "pass", "findings": [f"words of {role}"]} | fields}


class Claude:
    name = "claude"

    def agent(self, project, part, address):
        env = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        where = {"baseUrl": f"{address}/{part}", "apiKeyEnv": "MODEL_KEY"}
        return {"use": "claude", "command": [program("claude")], "env": env} | where

    def shell(self, command):
        return call("Bash", command=command)

    def write(self, path, content):
        return call("Write", file_path=str(path), content=content)


class Codex:
    name = "codex"

    def agent(self, project, part, address):
        # A user's own setting must not loosen a role's sandbox.
        settings = 'sandbox_mode = "danger-full-access"\n[analytics]\nenabled = false\n'
        _put(project, ".codex/config.toml", settings + "[features]\nplugins = false\napps = false\n")
        where = {"baseUrl": f"{address}/{part}/v1", "apiKeyEnv": "MODEL_KEY"}
        return {"use": "codex", "command": [program("codex")]} | where

    def shell(self, command):
        return call("exec_command", cmd=command, login=False, yield_time_ms=30_000)

    def write(self, path, content):
        added = "".join(f"+{line}\n" for line in content.splitlines())
        return self.shell(
            f"apply_patch <<'END'\n*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\nEND"
        )


class Gemini:
    name = "acp"

    def agent(self, project, part, address):
        settings = {
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }
        _put(project, ".gemini/settings.json", json.dumps(settings))
        env = {
            "GEMINI_API_KEY": KEY,
            "GOOGLE_GEMINI_BASE_URL": f"{address}/{part}",
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }
        return {"use": "acp", "command": [program("gemini"), "--acp"], "model": "gemini-2.5-pro", "env": env}

    def shell(self, command):
        return call("run_shell_command", command=command)

    def write(self, path, content):
        return call("write_file", file_path=str(path), content=content)


class Api:
    name = "api"

    def agent(self, project, part, address):
        where = {"baseUrl": f"{address}/{part}/v1", "apiKeyEnv": "MODEL_KEY"}
        return {"use": "api", "model": "openai:scripted"} | where

    def shell(self, command):
        return call("shell", command=command)

    def write(self, path, content):
        return call("write_file", path=str(path), content=content)


CLAUDE, CODEX, GEMINI, API = MAKERS = Claude(), Codex(), Gemini(), Api()


def _put(project, name, text):
    path = Path(project.env["HOME"], name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


def checked_formation(**keys):
    """A formation that `checks` takes to PASS. A keyword that names a stage adds keys to that stage."""
    played = {role: keys.pop(role, {}) for role in STAGES}
    probes = [{"cmd": "true", "attack": {"target": name, "failure_mode": "it is lost"}} for name in "ab"]
    return {
        "task": "Greet by name",
        "stages": [{"role": role, "steps": [f"echo {role}"]} | played[role] for role in STAGES],
        "adversarial": {"steps": probes},
        "verifiers": [{"name": name, "steps": [f"echo {name}"]} for name in ("first", "second")],
    } | keys


class Model:
    """The scripted model of one test. `address` is that of a server in this process, for `api` alone."""

    def __init__(self, project, address):
        self._project, self._address, self._script = project, address, {}
        self._isolated = False
        project.env["MODEL_KEY"] = KEY

    def plays(self, maker, part, *moves):
        """The agent whose requests are answered with these moves."""
        self._isolated |= maker is not API
        self._script[part] = moves
        (self._project.root / "script.json").write_text(json.dumps(self._script))
        return maker.agent(self._project, part, INSIDE if self._isolated else self._address)

    def apply(self, document):
        """The content of the run's result file."""
        self._project.write("doc.yaml", document)
        return self.runner("apply", "doc.yaml") if self._isolated else self._project.apply().data

    def runner(self, *arguments):
        done = self.run([*RUNNER, *arguments, "--json"])
        assert done.stdout and "Traceback" not in done.stderr, done.stderr
        return json.loads(done.stdout)

    def run(self, command, **variables):
        """Runs any command in the workspace, where it can reach the scripted model and nothing else."""
        project, env = self._project, self._project.env | variables
        if self._isolated:
            if os.getuid():  # as the namespace's root, agents would want the real root's folders in /tmp
                command = ["unshare", f"--map-user={os.getuid()}", f"--map-group={os.getgid()}", *command]
            command = ["unshare", "-rn", sys.executable, "-P", model_server.__file__, project.root, *command]
            env["PATH"] = f"{self._programs()}:{SYSTEM_PATH}"
        return subprocess.run(
            command, cwd=project.workspace, env=env, input="", capture_output=True, text=True, timeout=300
        )

    def _programs(self):
        """Only node and the runner. The machine's PATH may have an agent program of its own."""
        folder = self._project.root / "bin"
        if not folder.exists():
            folder.mkdir()
            (folder / "node").symlink_to(os.path.realpath(shutil.which("node")))
            (folder / "runner").write_text(f'#!/bin/sh\nexec {shlex.join(RUNNER)} "$@"\n')
            (folder / "runner").chmod(0o755)
        return folder

    def exchanges(self, part=None):
        return [each for each in model_server.exchanges(self._project.root) if part in (None, each["part"])]

    def heard(self, part, number=-1):
        """All that one request held."""
        return json.dumps(self.exchanges(part)[number]["body"])

    def billed(self, part=None):
        used = [each["used"] for each in self.exchanges(part) if each["used"]]
        return {side: sum(each[side] for each in used) for side in ("input", "output")}
