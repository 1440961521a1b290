"""A scratch workspace and home, with the runner at hand both as a library and as a command."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

import runner

ACTOR = Path(__file__).with_name("actor.py")
RUNNER = [sys.executable, "-P", "-m", "runner"]
STAGES = ("split", "path", "plan", "isolate", "modify", "work")


def wait_until(condition, seconds=60):
    """The condition's first true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


class Project:
    def __init__(self, root):
        self.root = root = root.resolve()
        self.workspace, self.home = root / "workspace", root / "home"
        self._older = set(psutil.pids())
        self.workspace.mkdir()
        self.notes = root / "user/.cache"  # a confined process may write here too
        self.notes.mkdir(parents=True)
        identity = {
            f"GIT_{who}_{what}": "test@example.org"
            for who in ("AUTHOR", "COMMITTER")
            for what in ("NAME", "EMAIL")
        }
        # Built from nothing, so that no key, CI variable or git setting of the machine's gets in.
        self.env = identity | {
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "HOME": str(root / "user"),
            "FORMATION_HOME": str(self.home),
            "GIT_CONFIG_NOSYSTEM": "1",
            # The `cargo` that rustup installs looks for its toolchains in the real home.
            "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup")),
            "TEST_ROOT": str(root),
            "TEST_NOTES": str(self.notes),
        }
        if coverage := os.environ.get("COVERAGE_PROCESS_CONFIG"):
            self.env["COVERAGE_PROCESS_CONFIG"] = coverage
        self.cue({})
        self.write("src/greet.py", "print('hello')\n")
        for name in ("risks", "first", "second", "common"):
            self.write(f"docs/{name}.md", f"# Notes\n\nAll that there is to say about {name}.\n")

    # Files

    def write(self, name, content):
        """`content` is text, bytes, or a document's data."""
        path = self.workspace / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            content = json.dumps(content, indent=2, ensure_ascii=False)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self.workspace / name).read_text()

    def exists(self, name):
        return os.path.lexists(self.workspace / name)

    def shell(self, command):
        done = subprocess.run(
            ["bash", "-ec", command], cwd=self.workspace, env=self.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def commit_all(self):
        self.shell("git init -q -b main; git add -A; git commit -q --allow-empty -m work")

    # Documents that succeed, and the agent that plays in them

    @property
    def actor(self):
        return {"use": "command", "command": [sys.executable, "-S", "-E", str(ACTOR), str(self.root)]}

    def formation(self, **keys):
        """A keyword that names a stage adds keys to that stage."""
        return {
            "task": "Greet by name",
            "agent": self.actor,
            "stages": [{"role": role} | keys.pop(role, {}) for role in STAGES],
            "adversarial": {"citations": ["docs/risks.md"]},
            "verifiers": [{"name": name, "citations": [f"docs/{name}.md"]} for name in ("first", "second")],
        } | keys

    def court(self, **keys):
        return {
            "edict": "Speed the greeting up",
            "agent": self.actor,
            "ministries": ["war", "works"],
            "bureaus": False,
        } | keys

    def cue(self, cues):
        """See actor.py."""
        (self.root / "cues.json").write_text(json.dumps(cues))

    def requests(self, **wanted):
        """What the actor was asked, in order."""
        log = self.notes / "requests.jsonl"
        found = map(json.loads, log.read_bytes().split(b"\n")[:-1]) if log.exists() else ()
        return [each for each in found if all(each.get(key) == value for key, value in wanted.items())]

    # The runner in this process: quick, and so the first choice

    def apply(self, document=None, **options):
        if document is not None:
            self.write("doc.yaml", document)
        return runner.apply("doc.yaml", cwd=self.workspace, env=self.env, **options)

    def resume(self, run="last", **options):
        return runner.resume(run, cwd=self.workspace, env=self.env, **options)

    def status(self, run="last"):
        return runner.status(run, cwd=self.workspace, env=self.env)

    @property
    def caller(self):
        from runner.service.caller import Caller

        return Caller(self.workspace, self.env)

    # The runner as a process of its own

    def command(self, *arguments, code=0):
        """Runs it to its end, and checks its exit code unless `code` is None."""
        with self.start(
            *arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8"
        ) as process:
            try:
                stdout, stderr = process.communicate(timeout=120)
            finally:
                process.kill()
        assert code in (None, process.returncode), (
            f"exit code {process.returncode}\n{stdout[-3000:]}\n{stderr[-3000:]}"
        )
        assert "Traceback" not in stderr, stderr
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def json(self, *arguments, code=0):
        return json.loads(self.command(*arguments, "--json", code=code).stdout)

    def start(self, *arguments, **options):
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        where = {"cwd": self.workspace, "env": self.env, "start_new_session": True}
        return subprocess.Popen([*RUNNER, *map(str, arguments)], **(quiet | where | options))

    def processes(self, name=None):
        """The living processes that this test started, however indirectly."""
        found = []
        for pid in set(psutil.pids()) - self._older:
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(pid)
                ours = process.environ().get("TEST_ROOT") == str(self.root)
                if ours and process.status() != psutil.STATUS_ZOMBIE and name in (None, process.name()):
                    found.append(process)
        return found
