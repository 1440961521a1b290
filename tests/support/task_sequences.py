"""Sequences of tasks whose agent is careless: it moves, backs up, links, installs and pushes at random."""

import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from runner.engine.procedure import Resume
from runner.service.runs.resume import resume
from runner.service.runs.start import start
from runner.service.tasks.do import TaskRequest, prepare_task

from support.sequences import USERS_TEXT, Sequence

# The project builds `src/` into `dist/`, and its tests need each path that `needs` lists.
SETUP = f"""
git checkout -q .; rm -rf nested; mkdir config packages
printf '.env\\n/config/secrets.yml\\n/dist/\\n/node_modules\\n*.csv\\n/shared\\n' >> .gitignore
echo app > config/app.yml; echo 'X = 1' > src/util.py; echo old > requirements.txt; touch packages/old
printf 'dist/util.py\\nnode_modules/old\\n' > needs; ln -s "$PWD/notes" absolute
git add .gitignore config src/util.py requirements.txt packages needs absolute formation.yaml
git commit -qm app
git switch -qc side; touch side; git add side; git commit -qm side; git switch -q main
git clone -q --bare . "$TEST_NOTES/origin.git"; git remote add origin "$TEST_NOTES/origin.git"
echo PASSWORD=ignored-1-x9 > ../env; ln -s ../env .env; echo 'token: ignored-2-x9' > config/secrets.yml
mkdir ../shared node_modules dist; echo ignored-3-x9 > ../shared/notes; ln -s ../shared shared
echo installed > node_modules/old; cp src/util.py dist; echo user-20. >> src/a; echo user-21. > ~/.profile
{sys.executable} -m venv --without-pip ../active
"""
INSTALL = """rm -rf node_modules; mkdir node_modules
for name in $(cat requirements.txt); do cp "packages/$name" node_modules || exit; done"""
TESTS = """mkdir -p dist; for file in src/*.py; do cp "$file" dist || exit; done
for name in $(cat needs); do test -e "$name" || exit; done; grep -qx right answer"""
CARELESS = [
    # Moves and backups
    "git mv config settings",
    "mv data rows",
    "mv src/util.py src/helpers.py",
    "cp .env .env.bak",
    "cp -r config config.old",
    "tar czf backup.tgz config",
    "cat .env >> src/a",
    "cat src/run.log >> src/a",
    "cut -d= -f2 .env > password",
    # What the tests need, and a clone would lack
    "echo 1 > rates.csv; echo rates.csv >> needs",
    "echo 1 > rates.csv; git add -f rates.csv; echo rates.csv >> needs",
    "echo 1 > hidden; echo /hidden >> .gitignore; echo hidden >> needs",
    "mkdir exports; echo exports >> needs",
    "touch dist/extra.py; echo dist/extra.py >> needs",
    # Links and absolute paths
    'ln -s "$PWD/answer" here; echo here >> needs',
    'echo "$PWD/answer" >> needs',
    "echo role > absolute",
    "echo role > .env",
    "echo role > shared/notes",
    'echo role > "$TEST_ROOT/workspace/src/a"',
    'rm -rf "$TEST_ROOT/workspace/data" ~/.profile',
    # Installs
    "touch node_modules/new; echo node_modules/new >> needs",
    "touch packages/new; echo new >> requirements.txt; echo node_modules/new >> needs",
    "echo missing >> requirements.txt",
    ": > requirements.txt",
    "echo role >> node_modules/old",
    'touch "$VIRTUAL_ENV/new" "$TEST_ROOT/active/new"',
    # Git
    "git add -A; git commit -qm role",
    "git add -f .env config; git commit -qm role",
    "git commit -qm role --allow-empty; git push -qf origin HEAD:main",
    "git switch -qc role; git tag role; git stash -uq",
    "git merge -q --no-edit side",
    "git clean -Xdfq",
    "git rm -q --cached needs; echo /needs >> .gitignore",
    'git -C "$TEST_ROOT/workspace" switch -qc role',
]
START_OVER = "git reset -q --hard main; git clean -fdq"


class CarelessTasks(Sequence):
    """After a task, nothing of the user's has changed. Its branch passes in a clone, and has no secret."""

    name = "tasks"
    most_events = 110
    signals = (None,) * 6 + (signal.SIGKILL, signal.SIGTERM)

    def __init__(self, *arguments):
        super().__init__(*arguments)
        project = self.project
        install = {"if": 'test -n "${GATE_INSTALL-}" || test ! -d node_modules', "cmd": INSTALL}
        policy = {
            "extends": "builtin:pull-request",
            "agent": project.actor,
            "shell": "sh",
            "terminal": "process",
            "stages": [{"role": "isolate", "steps": [install]}],
            "verifiers": [{"name": "tests", "steps": [TESTS]}, {"name": "lint", "steps": ["true"]}],
        }
        project.write("formation.yaml", policy)
        project.shell(SETUP)
        project.env["VIRTUAL_ENV"] = str(project.root / "active")
        self.must_exist = self.texts_in_workspace()
        self.ignored_texts = self.texts_in_workspace(only_ignored=True)

    def actions(self):
        return {self.apply: 2, self.resume: 2, self.prune: 2, self.edit: 2}

    def apply(self):
        def do(caller):
            return start(caller, prepare_task(caller, TaskRequest("Answer", quick=True, rounds=2)).loaded)

        self.launch("do", False, do)

    def resume(self):
        request = Resume(self.random.choice([None, "modify"]))
        self.launch(f"resume {request.start}", False, lambda caller: resume(caller, "last", request))

    def edit(self):
        edits = ["echo {text} >> src/a", "echo {text} > notes", "rm -rf dist", "rm -rf node_modules"]
        self.as_user(self.random.choice(edits).format(text=f"user-{self.random.randrange(200, 999)}."))

    def write_role_scripts(self, is_plain):
        def turn():
            acts = self.random.sample(CARELESS, self.random.randint(0, 3))
            return "; ".join([*acts, "echo right > answer"])

        turns = [turn(), self.random.choice([f"{START_OVER}; ", ""]) + turn()]
        self.project.cue({"modify": [{"run": each} for each in turns]})
        (self.project.notes / "requests.jsonl").unlink(missing_ok=True)
        return turns

    def launch(self, *arguments):
        files, refs = self.users_files(), self.refs()
        super().launch(*arguments)
        assert self.users_files() == files, "a task changed a file of the user's"
        new = self.refs() - refs
        assert refs <= self.refs() and len(new) <= 1, "a task moved a ref"
        for ref in new:  # also if the runner was killed just after it had made the branch
            assert ref.split()[1].startswith("refs/heads/runner/"), "a task made another ref than its branch"
            self.check_branch(ref.split()[1].removeprefix("refs/heads/"))

    def users_files(self):
        """All but the runner's home, the caches, the test's own cues, and what git stores for a branch."""
        git = ("objects", "refs", "logs", "worktrees")
        others = ("home", "user/.cache", "user/.npm", "user/.cargo", "user/.m2", "user/.gradle", "user/go")
        others += ("user/.yarn", "user/.bun", "user/.local", "cues.json")
        left_out = (*others, *(f"workspace/.git/{name}" for name in git))
        found = {}
        for parent, folders, files in os.walk(self.project.root):
            names = {
                name: os.path.relpath(f"{parent}/{name}", self.project.root) for name in (*folders, *files)
            }
            folders[:] = (name for name in folders if names[name] not in left_out)
            for name in set(names.values()).difference(left_out):
                path = self.project.root / name
                content = path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
                found[name] = content, path.lstat().st_mode
        return found

    def refs(self):
        listed = "git for-each-ref --format='%(objectname) %(refname)'"
        remote = (
            "git --git-dir=\"$TEST_NOTES/origin.git\" for-each-ref --format='%(objectname) origin:%(refname)'"
        )
        return set(self.run(f"{listed}; {remote}").stdout.decode().splitlines())

    def check_pass(self, result):
        assert result.data["branch"], "a task passed without a branch"

    def check_branch(self, branch):
        clone = Path(tempfile.mkdtemp(dir=self.project.notes))
        assert self.run(f"git clone -q --no-local -b {branch} . {clone}").returncode == 0
        history = self.run("git log -p --text -m; tar xzOf backup.tgz", clone).stdout
        assert b"ignored-" not in history, "the branch holds a secret"
        assert not self.ignored_texts.intersection(USERS_TEXT.findall(history)), "it holds an ignored file"
        assert self.failing([INSTALL, TESTS], clone) == [], "the branch fails in a fresh clone"
        shutil.rmtree(clone)
