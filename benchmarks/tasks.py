"""`runner do` and `runner hook` in a large repository."""

import json
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import RUNNER, Bench, Row, ratio

FILES = 20_000
PACKAGE_FILES = 100_000
_AGENT = """cat >/dev/null; echo $$ >> files/0/0.txt
echo '{"role": "modify", "verdict": "pass", "findings": ["added a line"]}'"""
_POLICY = {
    "extends": "builtin:pull-request",
    "agents": {"instant": {"use": "command", "command": ["sh", "-c", _AGENT]}},
    "verifiers": [{"name": name, "steps": [f"echo {name}"]} for name in ("one", "two")],
}


def tasks(bench: Bench) -> Iterator[Row]:
    _make_repository(bench)
    peer = bench.root / "peer"

    def remove_peer() -> None:
        shutil.rmtree(peer, ignore_errors=True)
        subprocess.run(["git", "worktree", "prune"], cwd=bench.workspace, check=True)

    do = [RUNNER, "do", "Add a line", "--agent", "instant", "--quick"]
    bench.once(do)
    stored_once = _bytes_in(bench.home / "originals")
    add = ["git", "worktree", "add", "--quiet", "--detach", str(peer)]
    ours, theirs = bench.in_turns(do, add, before=remove_peer)
    yield Row(
        f"`do --quick` on {FILES:,} files, against `git worktree add`",
        f"{ours.seconds:.2f} s",
        f"{theirs.seconds:.2f} s",
        ours.seconds / theirs.seconds,
        4,
    )

    for _ in range(10 - 2 - bench.rounds):
        bench.once(do)
    stored = _bytes_in(bench.home / "originals")
    megabytes = (f"{size / 1e6:.1f} MB" for size in (stored, stored_once))
    yield Row("The originals of ten tasks, against one", *megabytes, stored / stored_once, 2, 1.1)

    bench.write("files/0/1.txt", "uncommitted\n")
    (bench.root / "event.json").write_text(json.dumps({"session_id": "one", "hook_event_name": "Stop"}))
    hook = ["sh", "-c", f"exec {shlex.quote(RUNNER)} hook < ../event.json"]
    ours, theirs = bench.in_turns(hook, ["git", "status"], factor=4)
    yield Row(
        "The hook on an unchanged tree, against 3× `git status` plus 0.25 s",
        f"{ours.seconds:.2f} s",
        f"3 × {theirs.seconds:.2f} s + 0.25 s",
        ours.seconds / (3 * theirs.seconds + 0.25),
        1,
    )


def _make_repository(bench: Bench) -> None:
    for number in range(FILES):
        folder = bench.workspace / "files" / str(number // 100)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.txt").write_text(f"line {number}\n" * 400)
    bench.write("formation.yaml", _POLICY)
    script = """git init -q -b main; git config user.name bench; git config user.email bench@example.org
    git add -A; git -c gc.auto=0 commit -qm files; git gc -q"""
    subprocess.run(["sh", "-ec", script], cwd=bench.workspace, check=True)


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def packages(bench: Bench) -> Iterator[Row]:
    """A change to code and tests, so that the old tests run in copies."""
    for number in range(PACKAGE_FILES):
        folder = bench.workspace / "node_modules" / f"package-{number // 100}" / str(number // 10 % 10)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.js").write_text(f"exports.value = {number}\n" * 100)
    tests = {"name": "tests", "tests": {"format": "tap"}, "steps": ["sh test.sh"]}
    bench.write("formation.yaml", _POLICY | {"verifiers": [tests, _POLICY["verifiers"][0]]})
    bench.write(".gitignore", "node_modules\n")
    test = 'grep -q {0} app.js && echo "ok - has {0}" || echo "not ok - has {0}"\n'
    bench.write("app.js", "// one\n")
    bench.write("test.sh", "echo 1..1\n" + test.format("one"))
    bench.commit()
    bench.write("app.js", "// one two\n")
    bench.write("test.sh", "echo 1..2\n" + test.format("one") + test.format("two"))

    check = [RUNNER, "check", "--input", "base=HEAD"]
    first = bench.once(check)
    link = ["sh", "-c", "cp -al node_modules ../linked && rm -r ../linked"]
    ours, theirs = bench.in_turns(check, link)
    work = f"`check` with {PACKAGE_FILES:,} files in `node_modules`"
    yield ratio(f"A later {work}, against linking and removing them", ours, theirs, 4)
    yield ratio(f"The first {work}, against a later one", first, ours, 6)


def backlog(bench: Bench) -> Iterator[Row]:
    slow = {"use": "command", "command": ["sh", "-c", f"sleep 5; {_AGENT}"]}
    bench.write("formation.yaml", _POLICY | {"agents": {"slow": slow}})
    (bench.workspace / "files/0").mkdir(parents=True)
    bench.write("files/0/0.txt", "first line\n")
    bench.commit()
    bench.env |= {
        f"GIT_{who}_{what}": "bench" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    }
    (bench.root / "tasks.md").write_text("".join(f"- Add line {number}\n" for number in range(10)))

    def remove_branches() -> None:
        script = "git for-each-ref --format='delete %(refname)' refs/heads/runner | git update-ref --stdin"
        subprocess.run(["sh", "-ec", script], cwd=bench.workspace, check=True)

    do = [RUNNER, "do", "--agent", "slow", "--quick"]
    in_a_row = ["sh", "-ec", f'for n in 1 2 3 4 5; do {shlex.join(do)} "Add line $n"; done']
    as_list = [*do, "--list", "../tasks.md", "--jobs", "2"]
    ours, theirs = bench.in_turns(as_list, in_a_row, before=remove_branches)
    yield ratio("Ten tasks of 5 s with `--jobs 2`, against five in a row", ours, theirs, 1.25)
