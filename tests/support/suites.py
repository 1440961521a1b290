"""A git repository whose tests are judged without the rest of the engine."""

import asyncio
import contextlib
import hashlib
import os
import subprocess
import sys
from unittest import mock

from runner.change.git_change import GitChange
from runner.change.working_tree import WorkingTree
from runner.git.repository import Repository
from runner.store.home import Home
from runner.suites.executor import run_tests
from runner.suites.finding_rules import current_finding_revisions
from runner.suites.host import REPORT_VARIABLE, ReportFormat, StepsRun, TestSettings
from runner.suites.judgement import judge
from runner.terminal.masker import Masker

PYTEST = f'{sys.executable} -B -m pytest -q -p no:cacheprovider --junitxml "$FORMATION_TEST_REPORT"'


class Host:
    """Runs one shell command as a verifier's steps, and keeps the evidence in memory."""

    def __init__(self, root, command, environ, secrets=()):
        self.scratch, self.home = root / "scratch", Home(root / "home")
        self.scratch.mkdir(exist_ok=True)
        self.command_key, self.environ = command, environ
        self.mask = Masker(secrets)
        self.evidence, self.labels = {}, []

    async def run_steps(self, request):
        self.labels.append(request.label)
        environ = self.environ | request.inherited
        done = subprocess.run(
            ["sh", "-c", self.command_key],
            cwd=request.workspace,
            env=environ | request.additions(environ) | {REPORT_VARIABLE: str(request.report)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        failed_output = done.stdout[-500:] if done.returncode and not request.private else ""
        return StepsRun(done.returncode == 0, failed_output, lambda: iter([done.stdout]))

    def store(self, pieces):
        text = "".join(pieces)
        digest = hashlib.sha256(text.encode()).hexdigest()
        self.evidence[digest] = text
        return digest


class Suite:
    """`files` are committed as the old tree. Later edits are the change."""

    def __init__(self, root, files, command=PYTEST, format="junit", **variables):
        self.root, self.dir, self.command, self.format = root, root / "project", command, ReportFormat(format)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST")}
        self.environ = inherited | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **variables}
        self.narrows = True
        self.write(files)
        commit = (
            "git init -q . && git add -A && git -c user.name=t -c user.email=t@example.org commit -qm old"
        )
        subprocess.run(commit, shell=True, cwd=self.dir, check=True)

    def write(self, files, folder=None):
        for name, text in files.items():
            path = (folder or self.dir) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                path.unlink()
            else:
                path.write_text(text)

    def edit(self, name, old, new):
        text = (self.dir / name).read_text()
        assert old in text
        self.write({name: text.replace(old, new)})

    def append(self, name, text):
        self.write({name: (self.dir / name).read_text() + text})

    def record(self, secrets=(), policy=(), prove=None, **settings):
        self.host = Host(self.root, self.command, self.environ, secrets)
        files = WorkingTree(self.root, self.host.home.path)
        old_tree = GitChange(Repository.around(self.dir, self.environ), "HEAD", files, self.dir)
        settings = TestSettings(self.format, **settings)
        whole = mock.patch("runner.suites.executor.unaffected_tests", return_value=frozenset())
        with contextlib.nullcontext() if self.narrows else whole:
            return asyncio.run(
                run_tests(
                    self.host, settings, self.dir, old_tree, [self.dir / each for each in policy], prove
                )
            )

    def judge(self, **options):
        return judge([self.record(**options)], self.host.evidence.__getitem__, current_finding_revisions())


def found(judgement):
    """The findings, as a mapping from the last part of each test's id to its kind."""
    return {each.test.rpartition("::")[2]: each.kind.value for each in judgement.findings}
