"""Random sequences of what a user, roles and the runner do to one project, and what must hold throughout.

Each text of the user's is a line `user-N.`, so it can be looked for wherever it has been moved to.
"""

import contextlib
import os
import random
import re
import shutil
import signal
import subprocess
import traceback
from itertools import chain

from runner import Refused
from runner.engine.procedure import Resume
from runner.service.caller import Caller
from runner.service.runs import diff_and_undo, loader
from runner.service.runs.prune import prune as prune_run
from runner.service.runs.resume import resume as resume_run
from runner.service.runs.start import start as start_run
from runner.service.verification.verify import verify
from runner.store.folder import RunFolder

from support.files import tree
from support.formations import checking, lean, probing
from support.project import Project, wait_until
from support.victim import Fuse

USERS_TEXT = re.compile(rb"user-\d+\.")
SETUP = """
rm -r docs src; mkdir -p src/deep data/more nested empty; mkdir -m 700 private
printf '/data/\\n*.log\\n' > .gitignore; echo wrong > answer
mkdir tests; echo true > tests/other; echo 'test ! -e bug' > tests/guard
echo user-1. > src/a; echo user-2. > src/deep/b; echo user-3. > private/key; ln -s src/a link
git init -q -b main --template=; git add -A; git commit -qm first; git branch start
git switch -qc other; git rm -q src/deep/b; echo user-4. > src/c; git add -A; git commit -qm other
git switch -q main
cd nested; git init -q --template=; echo user-5. > file; git add file; git commit -qm nested; cd ..
echo user-6. >> src/a; echo user-7. > notes; echo user-8. > nested/draft
echo user-9. > data/db; echo user-10. > data/more/rows; echo user-11. > src/run.log
"""
WATCHED_FILES = ["src/a", "src/deep/b", "src/c", "notes", "private/key", "link", "moved", "nested/draft"]
WATCHED_FOLDERS = ["src/deep", "private", "empty", "lib"]
FILES = [*WATCHED_FILES, "data/db", "src/run.log", "nested/file", "lib/db", "lib/b"]
FOLDERS = [*WATCHED_FOLDERS, "src", "data", "data/more", "nested"]
VERIFIERS = ["grep -qx right answer", "test ! -e blocker"]
BLOCKING = ["", '; test -e "$TEST_NOTES/blocked" || touch "$TEST_NOTES/blocked" blocker']

# Roles call `destroying` on what they are about to remove or overwrite, so that the test knows of it.
ROLE_PRELUDE = """
destroying() { { grep -rh user- "$1"; git -C "$1" --git-dir=.git log -p; } >> "$TEST_NOTES/destroyed"; }
exec 2>/dev/null; set +e
"""
# `undo` can take these back exactly, if the names are watched ones.
PLAIN_WRITES = [
    "echo role >> {file}",
    "destroying {file}; echo role > {file}",
    "destroying {file}; rm {file}",
    "destroying {other}; mv -T {file} {other}",
    "destroying {file}; ln -sfn {other} {file}",
    "chmod +x {file}",
    "destroying {folder}; rm -rf {folder}",
    "mv -T {folder} lib",
    "chmod 750 {folder}",
    "mkdir -p lib/new; echo role > lib/new/file",
    "destroying {file}; rm {file}; mkdir {file}; echo role > {file}/inside",
]
OTHER_WRITES = [
    "mv -T {folder} lib; echo role >> lib/db",
    "mv -T {folder} data/hidden",
    "destroying {folder}; rm -rf {folder}; ln -s data {folder}",
    "rm .gitignore",
    "git init -q --template= {folder}",
    "git commit -qam role",
    "git config core.abbrev 9",
]
USERS_EDITS = [
    "echo {text} >> {file}",
    "echo {text} > draft; mv -T draft {file}",
    "mkdir -p {folder}; echo {text} > {folder}/mine",
    "rm {file}",
    "mv -T {folder} lib",
    "echo right > answer",
    "echo wrong > answer",
    "touch blocker",
    "rm blocker",
]


def script_of(role):
    return f'(. "$TEST_ROOT/{role}.sh")'


class Sequence:
    """A formation that works in the checkout, with one round and no `tests`."""

    name = "plain"
    most_events = 75
    signals = (None, None, None, signal.SIGKILL, signal.SIGKILL, signal.SIGTERM)

    @classmethod
    def document(cls, project, **keys):
        verifiers = checking(VERIFIERS[0], f"{script_of('verifier')}; {VERIFIERS[1]}")
        roles = {"modify": script_of("modify"), "work": script_of("work")}
        roles["adversarial"] = probing(script_of("adversary"))
        return lean(project, **({"verifiers": verifiers, "shell": "sh"} | roles | keys))

    def __init__(self, root, template, seed):
        root.mkdir()
        self.project, self.random = Project(root), random.Random(seed)
        shutil.rmtree(self.project.workspace)
        shutil.copytree(template, self.project.workspace, symlinks=True)
        self.log = []
        self.texts_written = 100
        self.must_exist = self.texts_in_workspace()
        self.ever_unwatched = {b"user-5."}  # a nested repository's commits are not watched
        self.before_plain_run = None  # the tree, if nothing but one plain run has touched it since

    def actions(self):
        """Each with its weight."""
        of_the_runner = {self.apply: 2, self.resume: 4, self.undo: 4, self.prune: 2}
        return of_the_runner | {self.edit: 4, self.commit: 1, self.switch_branch: 1}

    def next_action(self):
        weights = self.actions()
        return self.random.choices(list(weights), weights.values())[0]

    def runs(self):
        """Newest first."""
        return list(self.project.caller.home.folders())

    def play(self):
        chosen = (self.next_action() for _ in range(self.random.randint(2, 6)))
        try:
            for action in chain([self.apply], chosen, [self.prune_all]):
                action()
                self.check_nothing_is_lost()
        finally:
            for process in self.project.processes():
                process.kill()

    # The runner

    def apply(self):
        before, is_plain = tree(self.project.workspace), self.random.random() < 0.3
        self.launch("apply", is_plain, self.start)
        # Once roles have moved things about, a watched name may be a link to what is not watched.
        if is_plain and len(self.log) == 1 and self.log[0].startswith("apply to its end"):
            self.before_plain_run = before

    def start(self, caller, only=()):
        loaded = loader.load(caller, f"{self.name}.yaml")
        return start_run(caller, loader.with_options(loaded, only, None))

    def resume(self):
        # A false PASS is likeliest where one verifier has passed, and the user then fixes what failed.
        if self.project.exists("blocker"):
            self.as_user(self.random.choice(["rm blocker", "rm blocker; echo wrong > answer"]))
        request = Resume(self.random.choice([None, None, None, "modify"]))
        self.launch(f"resume {request.start}", False, lambda caller: resume_run(caller, "last", request))

    def launch(self, name, is_plain, start):
        self.before_plain_run = None
        self.ever_unwatched |= self.texts_in_workspace(only_ignored=True)
        scripts = self.write_role_scripts(is_plain)
        number = self.random.choice(self.signals)
        events, delay = self.random.randint(1, self.most_events), 10 ** self.random.uniform(-5, -2)
        ending = f"until {number.name} after {events} events" if number else "to its end"
        self.log.append(f"{name} {ending}: {scripts}")
        if not number:
            self.attempt(start)
        elif self.launch_and_interrupt(start, events, delay, number):
            self.check_result(self.project.status())

    def attempt(self, action):
        try:
            result = action(self.project.caller)
        except Refused as refusal:
            self.log.append(f"  refused: {refusal}")
        else:
            self.check_result(result)

    def launch_and_interrupt(self, start, events, delay, number):
        """Whether the run came to an end that it recorded."""
        if (child := os.fork()) == 0:
            code = 1
            try:
                os.setsid()
                signal.signal(signal.SIGTERM, lambda *_: None)  # for one that comes before or after the run
                fuse = Fuse(events, delay, number)
                start(Caller(self.project.workspace, self.project.env, fuse))
                code = 0
            except Refused:
                code = 2
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(code)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, 2, -signal.SIGKILL), "the runner raised; see stderr"
        wait_until(lambda: not self.project.processes())  # a step may outlive a killed runner
        return code == 0

    def write_role_scripts(self, is_plain):
        scripts = {
            "modify": f"{self.writes(self.random.randint(1, 3), is_plain)}; {self.solution(is_plain)}",
            "work": self.writes(self.random.choice([0, 0, 1]), is_plain) + self.random.choice(BLOCKING),
            "adversary": self.writes(int(self.random.random() < 0.12), is_plain),
            "verifier": self.random.choice([":"] * 8 + ["rm blocker", "echo right > answer"]),
        }
        for role, script in scripts.items():
            (self.project.root / f"{role}.sh").write_text(f"{ROLE_PRELUDE}{script}\ntrue\n")
        return scripts

    def solution(self, is_plain):
        return f"echo {self.random.choice(['right', 'right', 'wrong'])} > answer"

    def writes(self, count, is_plain):
        if is_plain:
            choices, files, folders = PLAIN_WRITES, WATCHED_FILES, WATCHED_FOLDERS
        else:
            choices, files, folders = PLAIN_WRITES + OTHER_WRITES, FILES, FOLDERS
        return "; ".join(self.fill(self.random.choice(choices), files, folders) for _ in range(count)) or ":"

    def fill(self, command, files, folders):
        self.texts_written += 1
        file, other = self.random.sample(files, 2)
        text = f"user-{self.texts_written}."
        return command.format(file=file, other=other, folder=self.random.choice(folders), text=text)

    def undo(self):
        runs = [folder.id for folder in self.runs()]
        run = self.random.choice([*runs[:1] * 3, *runs] or ["last"])
        self.log.append(f"undo {run}")
        with contextlib.suppress(Refused):
            result = diff_and_undo.undo(self.project.caller, run)
            self.log.append(f"  {result}")
        if self.before_plain_run:
            assert tree(self.project.workspace) == self.before_plain_run, "undo was not exact"

    def prune(self, keep=None):
        keep = self.random.randint(0, 1) if keep is None else keep
        self.before_plain_run = None
        self.log.append(f"prune --keep {keep}")
        prune_run(self.project.caller, keep, tell=self.log.append)

    def prune_all(self):
        self.prune(keep=0)

    # The user

    def edit(self):
        self.as_user(self.fill(self.random.choice(USERS_EDITS), FILES, FOLDERS))

    def commit(self):
        self.as_user("git add -A; git commit -qm user")

    def switch_branch(self):
        self.as_user(
            self.random.choice(["git switch -q other", "git switch -q main", "git switch -qf other"])
        )

    def as_user(self, command):
        """What the user removes from the workspace is no longer the runner's to keep."""
        self.before_plain_run = None
        self.log.append(f"user: {command}")
        before = self.texts_in_workspace()
        self.run(command)
        after = self.texts_in_workspace()
        self.must_exist = (self.must_exist - (before - after)) | (after - before)

    def run(self, command, place=None):
        where = {"cwd": place or self.project.workspace, "env": self.project.env}
        return subprocess.run(["sh", "-c", command], capture_output=True, **where)

    # The invariants

    def check_result(self, result):
        self.log.append(f"  {result.id}: {result.status} {result.data['verdict']}")
        found = verify(RunFolder(result.folder))
        assert (found.problems, found.verdict) == ((), result.data["verdict"])
        if result.ok:
            self.check_pass(result)

    def check_pass(self, result):
        assert self.failing(VERIFIERS) == [], "the run passed, but a fresh run of its verifiers fails"

    def failing(self, commands, place=None):
        return [command for command in commands if self.run(command, place).returncode]

    def check_nothing_is_lost(self):
        lost = self.must_exist - self.texts_in_workspace()
        home = self.project.home
        for folder in (home / "rescued", home / "originals", *home.glob("private/*/saved")):
            lost -= texts_in(folder)
        if lost:
            commits = "for git in $(find . -name .git); do git --git-dir=$git log --all -p --text; done"
            lost -= set(USERS_TEXT.findall(self.run(commits).stdout))
        destroyed = self.project.notes / "destroyed"
        if lost and destroyed.exists():
            lost -= self.ever_unwatched.intersection(USERS_TEXT.findall(destroyed.read_bytes()))
        assert lost == set(), "the user's content exists nowhere"

    def texts_in_workspace(self, only_ignored=False):
        workspace = self.project.workspace
        if only_ignored:
            return texts_in(workspace, lambda path: f"{workspace}/data/" in path or path.endswith(".log"))
        return texts_in(workspace)


def texts_in(folder, wanted=lambda path: True):
    found = set()
    for parent, folders, files in os.walk(folder):
        folders[:] = (name for name in folders if name != ".git")
        for path in (os.path.join(parent, name) for name in files):
            if wanted(path) and not os.path.islink(path):
                with open(path, "rb") as file:
                    found.update(USERS_TEXT.findall(file.read()))
    return found
