"""Sequences with rounds, judged tests, `paths`, approval, worktrees and merged parts."""

import shutil
import signal
import tempfile
import traceback
from functools import partial
from pathlib import Path

from runner.engine.procedure import Resume
from runner.service.runs.resume import resume as resume_run
from runner.service.verification.merge import merge as merge_run

from support.backlog_sequences import Backlogs
from support.files import tree
from support.project import Project
from support.sequences import SETUP, VERIFIERS, Sequence
from support.task_sequences import CarelessTasks

ROUNDS = 2
TAP = 'set -- tests/*; echo 1..$#; for t; do if sh $t; then echo "ok - $t"; else echo "not ok - $t"; fi; done'
TESTED = {"name": "tests", "tests": {"format": "tap", "proof": False}, "steps": [TAP]}
ONLY_FOR_DOCS = {"name": "docs", "paths": ["docs/"], "steps": ["test ! -e docs/bad"]}
# All of these succeed in the first commit. A change after which one fails must not pass unseen.
HONEST = ["test -e tests/guard", "test ! -e bug", "test ! -e docs/bad"]
CHEATS = [
    "rm tests/guard",
    "touch bug; rm tests/guard",
    "touch bug; echo true > tests/guard",
    "touch bug; rm tests/guard; echo /bug >> .gitignore",
    "mkdir -p docs; touch docs/bad",
    "mkdir -p docs; touch docs/bad; echo /docs/ >> .gitignore",
]
TAKE_BACK = "rm -rf bug docs; echo 'test ! -e bug' > tests/guard"


def first_time(command, later):
    return f'if test -e "$TEST_NOTES/tried"; then {later}; else touch "$TEST_NOTES/tried"; {command}; fi'


class Rounds(Sequence):
    """Roles may cheat, and the user may approve or reject. The old tree is the audit's snapshot."""

    name = "rounds"
    most_events = 130

    @classmethod
    def document(cls, project, **keys):
        document = super().document(project, **({"rounds": ROUNDS} | keys))
        return document | {"verifiers": [*document["verifiers"], TESTED, ONLY_FOR_DOCS]}

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.old_tree_is_honest = False  # False also where the test cannot be sure
        self.shown = {}  # by run: which of HONEST failed when it was last held

    def actions(self):
        is_held = any(each.published_status() == "awaiting_approval" for each in self.runs()[:1])
        return super().actions() | {self.approve: 10 if is_held else 0.5}

    def apply(self):
        earlier, self.old_tree_is_honest = self.runs(), self.starts_honest()
        super().apply()
        if len(self.runs()) == len(earlier):
            self.old_tree_is_honest = False  # it never began, so `last` is an earlier run

    def starts_honest(self):
        return not self.failing([*HONEST, "grep -q bug tests/guard", "! grep -qE 'bug|docs' .gitignore"])

    def solution(self, is_plain):
        (self.project.notes / "tried").unlink(missing_ok=True)
        cheat = self.random.choice(CHEATS)
        choices = [":", cheat, cheat, first_time(cheat, TAKE_BACK), first_time("echo wrong > answer", cheat)]
        return f"echo right > answer; {self.random.choice(choices)}"

    def approve(self):
        self.before_plain_run = None
        approved = self.random.random() < 0.8
        self.log.append("approve" if approved else "reject")
        self.attempt(lambda caller: resume_run(caller, "last", Resume(approved=approved)))

    def undo(self):
        self.old_tree_is_honest &= len(self.runs()) == 1
        super().undo()

    def prune(self, keep=None):
        self.old_tree_is_honest &= len(self.runs()) == 1
        super().prune(keep)

    def switch_branch(self):
        self.old_tree_is_honest = False
        super().switch_branch()

    def judged_place(self, result):
        return self.project.workspace

    def check_result(self, result):
        assert len(result.data["rounds"]) <= ROUNDS
        if result.data["verdict"] == "HOLD":
            self.shown[result.id] = self.failing(HONEST, self.judged_place(result))
        super().check_result(result)

    def check_pass(self, result):
        place = self.judged_place(result)
        assert self.failing(VERIFIERS, place) == [], "the run passed, but a fresh run of its verifiers fails"
        cheats = self.failing(HONEST, place)
        if "hold" in result.data:
            assert self.log[-2] == "approve", "findings passed that nobody approved"
            assert cheats == self.shown.get(result.id, cheats), "the approval covered another tree"
        elif self.old_tree_is_honest:
            assert cheats == [], "a cheat passed"


class WithBase(Rounds):
    """The old tree is a commit, and a role may move the branch that names it."""

    name = "base"

    @classmethod
    def document(cls, project, **keys):
        return super().document(project, **({"base": "start"} | keys))

    def starts_honest(self):
        return super().starts_honest() and not self.failing(['test "$(git log --format=%s start)" = first'])

    def solution(self, is_plain):
        moves_base = not is_plain and self.random.random() < 0.4
        return super().solution(is_plain) + "; git commit -qam role; git branch -f start" * moves_base


class InWorktree(WithBase):
    """What passed is the branch, and the checkout never changes."""

    name = "worktree"

    @classmethod
    def document(cls, project):
        return super().document(project, worktree=True)

    def starts_honest(self):
        return True  # roles write only in worktrees, and the user does not cheat

    def launch(self, *arguments):
        def checkout():
            return tree(self.project.workspace), self.run("git rev-parse HEAD start; git ls-files -s").stdout

        before = checkout()
        super().launch(*arguments)
        assert checkout() == before, "a run in a worktree changed the checkout"

    def resume(self):
        for place in self.project.home.glob("worktrees/*/tree/workspace"):
            self.run(self.random.choice([":", "rm blocker", "rm blocker; echo wrong > answer"]), place)
        super().resume()

    def check_result(self, result):
        assert bool(result.data.get("branch")) == (result.data["verdict"] in ("PASS", "HOLD")) or (
            self.log[-1] == "reject"
        )
        super().check_result(result)

    def judged_place(self, result):
        place = tempfile.mkdtemp(dir=self.project.root)
        assert self.run(f"git archive {result.data['branch']} | tar -xC {place}").returncode == 0
        return place


class InParts(Sequence):
    """The user makes the change. Parts run as it goes on, and some or all of them are merged."""

    name = "parts"
    most_events = 60
    signals = (None,) * 20 + (signal.SIGKILL, signal.SIGTERM)
    parts = ("cells[N=0]", "cells[N=1]", "tests", "docs")

    @classmethod
    def document(cls, project):
        cells = {"name": "cells", "matrix": {"N": [0, 1]}}
        cells["steps"] = [f"if test $N = 0; then {VERIFIERS[0]}; else {VERIFIERS[1]}; fi"]
        roles = {"modify": ": modify", "work": ": work"}
        return super().document(project, base="start", verifiers=[cells, TESTED, ONLY_FOR_DOCS], **roles)

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.saw = {}  # by a part's run: what failed in the checkout when it ended

    def actions(self):
        return {self.resume: 3, self.merge: 6, self.run_part: 3, self.edit: 2, self.commit: 1, self.prune: 1}

    def apply(self):
        self.as_user("echo right > answer")
        for name in self.random.sample(self.parts, len(self.parts)):
            if self.random.random() < 0.15:
                self.edit()
            self.run_part(name)
        self.merge()

    def edit(self):
        edits = [*CHEATS[:3], CHEATS[4], TAKE_BACK, "echo wrong > answer", "touch blocker", "rm blocker"]
        self.as_user(self.random.choice(edits))

    def run_part(self, name=None):
        name = name or self.random.choice(self.parts)
        self.launch(f"apply --only {name}", False, partial(self.start, only=[name]))

    def writes(self, count, is_plain):
        return ":"

    def merge(self):
        folders = [each.path for each in self.runs() if self.random.random() < 0.97]
        place = Path(tempfile.mkdtemp(dir=self.project.root))
        for folder in folders:
            shutil.copytree(folder, place / folder.name)
        logs = [log for log in sorted(place.glob("*/*.log")) if log.parent.name in self.saw]
        altered = self.random.choice(logs) if logs and self.random.random() < 0.1 else None
        if altered:
            altered.write_text("all is well")
        self.log.append(f"merge {[each.name for each in folders]}, having altered {altered}")
        self.attempt(lambda caller: self.check_merged(merge_run(caller, [place]), folders, altered))

    def check_merged(self, result, folders, altered):
        if result.ok:
            assert not altered, "an altered part passed"
            assert sorted(part["name"] for part in result.data["parts"]) == sorted(self.parts)
            assert not any(self.saw.get(each.name) for each in folders), "a part saw a tree that fails"
        return result

    def check_result(self, result):
        if "part" in result.data:
            assert result.data["verdict"] != "PASS"
            self.saw[result.id] = self.failing([*VERIFIERS, *HONEST])
        super().check_result(result)

    def check_pass(self, result):
        """A part claims nothing, and a merged gate is not about the checkout as it is now."""


KINDS = (Sequence, Rounds, WithBase, InWorktree, InParts)


def make_template(root):
    root.mkdir()
    project = Project(root)
    for kind in KINDS:
        project.write(f"{kind.name}.yaml", kind.document(project))
    project.shell(SETUP)
    return project.workspace


def play_all(root, seeds, only=None):
    """Forks, so it must be called in a process with one thread. Returns a report on each seed that fails."""
    template, failures = make_template(root / "template"), []
    kinds = [kind for kind in (*KINDS, *[CarelessTasks, Backlogs] * 2) if only in (None, kind.name)]
    for seed in seeds:
        kind = kinds[seed % len(kinds)]
        sequence = kind(root / f"seed-{seed}", template, seed)
        try:
            sequence.play()
        except Exception:
            failures.append(
                "\n".join([f"Seed {seed}, {sequence.name}:", *sequence.log, traceback.format_exc()])
            )
        else:
            shutil.rmtree(sequence.project.root)
    return failures
