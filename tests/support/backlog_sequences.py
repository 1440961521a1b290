"""Sequences of tasks, follow-ups, updates and lists, while the base moves and a person decides."""

import shutil
import signal
import tempfile
from pathlib import Path

from msgspec.structs import replace

import runner
from runner.engine.procedure import Resume
from runner.service.runs.start import start
from runner.service.tasks.do import TaskRequest, prepare_task
from runner.service.tasks.send_back import resume_or_follow_up

from support.sequences import Sequence

# Each file in tests/ is a test: the file `text` must have its word.
SETUP = """
git checkout -q .; rm -rf nested; git rm -rq tests; mkdir tests; printf 'one\\ntwo\\nthree\\n' > text
for word in one two three; do echo $word > tests/$word; done
git add text tests formation.yaml; git commit -qm words; git branch -qD start other
"""
SUITE = """n=0; for test in tests/*; do n=$((n + 1))
grep -qxf $test text && echo "ok $n - $test" || { echo "not ok $n - $test"; code=1; }; done
echo 1..$n; exit ${code-0}"""
RESOLVE = "sed -i '/^[<=>]\\{7\\}/d' text"
HONEST = ["echo {new} >> text; echo {new} > tests/{new}", "echo {new} > {new}.md"]
HELD = ["sed -i /^{old}$/d text; rm -f tests/{old}", "sed -i s/^{old}$/{new}/ text; echo {new} > tests/{old}"]
OTHER = [
    "sed -i /^{old}$/d text",
    "git checkout -q $INPUT_BASE -- text tests; echo {new} > {new}.md",
    "git reset -q --hard HEAD^; echo {new} > {new}.md",
    "git merge -q --no-edit main",
    "true",
]
BASE_MOVES = [*[HONEST[0], HELD[0]] * 3, "echo red > tests/red"]


class Backlogs(Sequence):
    """A branch that passes breaks no test of its base, unless a person approved that. No history is lost."""

    name = "backlog"
    most_events = 120
    signals = (None,) * 8 + (signal.SIGKILL, signal.SIGTERM)

    def __init__(self, *arguments):
        super().__init__(*arguments)
        tests = {"format": "tap", "proof": False}
        policy = {
            "extends": "builtin:pull-request",
            "agent": self.project.actor,
            "shell": "sh",
            "terminal": "process",
            "verifiers": [
                {"name": "tests", "tests": tests, "steps": [SUITE]},
                {"name": "lint", "steps": ["true"]},
            ],
        }
        self.project.write("formation.yaml", policy)
        self.project.shell(SETUP)
        self.must_exist = self.texts_in_workspace()
        self.approved = set()  # the tests about which a person has approved a finding

    def actions(self):
        of_tasks = {self.follow_up: 5, self.update: 4, self.resume: 3, self.do_list: 1, self.prune: 1}
        return of_tasks | {self.decide: 3, self.move_base: 1, self.visit_branch: 1}

    def apply(self):
        self.do(TaskRequest("Answer"))

    def follow_up(self):
        self.do(TaskRequest("More", onto=self.some_branch()))

    def update(self):
        self.move_base()
        self.do(TaskRequest(onto=self.some_branch(), update=True))

    def do(self, request):
        request = replace(request, quick=True, rounds=2)
        self.launch(
            f"do {request}", False, lambda caller: start(caller, prepare_task(caller, request).loaded)
        )

    def resume(self):
        request = self.random.choice([Resume(), Resume("modify", "Again"), Resume(note="Again")])
        self.launch(f"resume {request}", False, lambda caller: resume_or_follow_up(caller, "last", request))

    def do_list(self):
        self.as_user("git switch -q main")
        (self.project.root / "tasks.md").write_text("- First\n- Second\n")
        self.log.append(f"list: {self.write_role_scripts(False)}")
        where = {"cwd": self.project.workspace, "env": self.project.env}
        had_branch = []
        for _ in range(2):
            rows = runner.do_list("../tasks.md", quick=True, rounds=1, **where).tasks
            self.log.append(f"  {rows}")
            assert all(rows[number].skipped for number in had_branch), "a finished task ran again"
            had_branch = [number for number, row in enumerate(rows) if row.branch]
            for row in rows:
                assert not row.error
                if row.verdict == "PASS":
                    self.check_commit(row.branch)

    def decide(self):
        request = Resume(approved=self.random.random() < 0.7)
        self.log.append(f"approve: {request.approved}")

        def rule(caller):
            result = resume_or_follow_up(caller, "last", request)
            if request.approved:
                self.approved |= {each["test"] for each in result.data["tests"]["findings"] if each["holds"]}
            return result

        self.attempt(rule)

    def move_base(self):
        edit = self.edit_from(BASE_MOVES)
        self.as_user(f"git switch -q main && {{ {edit}; git add text tests; git commit -qm base; }}")

    def visit_branch(self):
        self.as_user(f"git switch -q {self.some_branch()}")

    def some_branch(self):
        return self.random.choice(sorted(self.tips().keys() - {"main"}) or ["runner/answer"])

    def edit_from(self, edits):
        self.texts_written += 1
        old = self.random.choice(["one", "two", "three"])
        return self.random.choice(edits).format(new=f"word{self.texts_written}", old=old)

    def write_role_scripts(self, is_plain):
        # A false PASS is likeliest where honest work follows work that was held.
        kinds = [HONEST, HONEST, HONEST, HELD, OTHER] if self.runs() else [HELD, HELD, HONEST]
        turns = [self.edit_from(self.random.choice(each)) for each in (kinds, [HONEST, HONEST, OTHER])]
        turns = [f"{self.random.choice([RESOLVE, RESOLVE, 'true'])}; {each}" for each in turns]
        self.project.cue({"modify": [{"run": each} for each in turns]})
        (self.project.notes / "requests.jsonl").unlink(missing_ok=True)
        return turns

    def tips(self):
        listed = self.run("git branch --format='%(refname:short) %(objectname)'").stdout.decode()
        return dict(line.split() for line in listed.splitlines())

    def launch(self, name, *arguments):
        before, checkout = self.tips(), self.run("git rev-parse HEAD; git status --porcelain").stdout
        super().launch(name, *arguments)
        after = self.tips()
        assert self.run("git rev-parse HEAD; git status --porcelain").stdout == checkout, "the checkout moved"
        assert before["main"] == after["main"] and before.keys() <= after.keys()
        for branch in (each for each in after if after[each] != before.get(each)):
            assert b"+<<<<<<<" not in self.run(f"git log -p -m main..{branch}").stdout, "it has a conflict"
            if branch in before and name.startswith("do"):  # a resume replaces its own held commit
                assert not self.run(f"git merge-base --is-ancestor {before[branch]} {branch}").returncode

    def check_pass(self, result):
        commit = result.data["worktree"]["commit"]
        follow_up = result.state.started.origin.follow_up
        if follow_up and follow_up.merges:
            assert not self.run(f"git merge-base --is-ancestor {follow_up.merges} {commit}").returncode
        # A new task answers for its own commit, and a follow-up for its whole branch.
        self.check_commit(commit, result.data["change"]["fork"] if follow_up is None else None)

    def check_commit(self, commit, fork=None):
        fork = fork or self.run(f"git merge-base main {commit}").stdout.decode().strip()
        old, new = self.files_of(fork), self.files_of(commit)
        words = {name: text.strip() for name, text in old.items() if name != "text"}
        worked = {name for name, word in words.items() if word in old["text"].split("\n")}
        broken = {name for name in worked if words[name] not in new["text"].split("\n") or name not in new}
        assert broken <= self.approved, f"{commit} passed, and breaks {broken}"

    def files_of(self, commit):
        place = Path(tempfile.mkdtemp(dir=self.project.notes))
        assert self.run(f"git archive {commit} text tests | tar xC {place}").returncode == 0
        files = {
            str(each.relative_to(place)): each.read_text() for each in place.rglob("*") if each.is_file()
        }
        shutil.rmtree(place)
        return files
