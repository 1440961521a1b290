"""Copies and worktrees of projects that the real package managers and compilers work on."""

import os
from pathlib import Path

import pytest

from runner.store.home import Home
from runner.trees.copies import Tree
from runner.trees.worktree import Worktree

from support.tools import require
from support.trees import change_since, contents, copy_of, delivered, on_old_code, run_in

pytestmark = pytest.mark.slow

# A build back end of its own, so that nothing is downloaded.
BACKEND = """\
import os, zipfile

def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    files = {
        "shop.pth": os.path.abspath("src"),
        "shop-1.dist-info/METADATA": "Metadata-Version: 2.1\\nName: shop\\nVersion: 1\\n",
        "shop-1.dist-info/WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
        "shop-1.dist-info/entry_points.txt": "[console_scripts]\\nshop = shop:main\\n",
    }
    files["shop-1.dist-info/RECORD"] = "".join(f"{name},,\\n" for name in [*files, "shop-1.dist-info/RECORD"])
    with zipfile.ZipFile(os.path.join(wheel_directory, "shop-1-py3-none-any.whl"), "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    return "shop-1-py3-none-any.whl"
"""
PYPROJECT = """\
[project]
name = "shop"
version = "1"
requires-python = ">=3.11"
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
"""


def use(project, program):
    project.env["PATH"] = f"{Path(require(program)).parent}{os.pathsep}{project.env['PATH']}"


def commit_then_change(project, name):
    project.commit_all()
    project.write(name, project.read(name).replace("old", "new"))


def in_worktree(project, command):
    worktree, before = Worktree(Home(project.home), "run"), contents(project.workspace)
    worktree.create(project.workspace, project.shell("git rev-parse HEAD").strip(), project.env)
    output = run_in(Tree(worktree.top, worktree.variables(project.workspace, project.env)), project, command)
    worktree.remove()
    assert contents(project.workspace) == before
    return output


def test_uv(project):
    use(project, "uv")
    project.env |= {"UV_OFFLINE": "1", "UV_PYTHON_DOWNLOADS": "never"}
    project.write("pyproject.toml", PYPROJECT)
    project.write("backend.py", BACKEND)
    project.write("src/shop.py", "def main():\n    print('old')\n")
    project.shell("uv sync -q")
    commit_then_change(project, "src/shop.py")
    assert project.shell("uv run shop") == "new\n"
    assert on_old_code(project, "uv run shop; uv sync -q --reinstall; .venv/bin/shop") == "old\nold\n"
    assert in_worktree(project, ".venv/bin/shop; uv sync -q --locked; uv run shop") == "old\nold\n"


def test_npm_workspaces(project):
    use(project, "npm")
    project.env |= {"npm_config_offline": "true", "npm_config_update_notifier": "false"}
    project.write("package.json", {"name": "all", "workspaces": ["shop"]})
    project.write("shop/package.json", {"name": "shop", "version": "1.0.0", "bin": "index.js"})
    project.write("shop/index.js", "#!/usr/bin/env node\nconsole.log('old')\n").chmod(0o755)
    project.shell("npm install --silent")
    commit_then_change(project, "shop/index.js")
    command = "node -e 'require(\"shop\")'; node_modules/.bin/shop"
    assert on_old_code(project, command) == "old\nold\n"
    assert in_worktree(project, f"npm ci --silent; {command}") == "old\nold\n"


@pytest.mark.parametrize("shared_target", [False, True])
def test_cargo_never_takes_one_trees_build_for_anothers(project, shared_target):
    use(project, "cargo")
    if shared_target:
        project.env["CARGO_TARGET_DIR"] = str(project.root / "target")
    project.write(".gitignore", "target\n")
    project.write("Cargo.toml", '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n')
    project.write("src/main.rs", 'fn main() { println!("old {}", env!("CARGO_MANIFEST_DIR")); }\n')
    commit_then_change(project, "src/main.rs")
    run = "cargo run -q --offline"
    assert project.shell(run) == f"new {project.workspace}\n"
    old, before = change_since(project), contents(project.workspace)
    with copy_of(project) as copy:
        for paths, word in ([], "new"), (["src/main.rs"], "old"), ([], "new"):
            tree = copy.prepare(old, paths)
            assert run_in(tree, project, run) == f"{word} {tree.workspace}\n"
    assert contents(project.workspace) == before
    assert project.shell(run) == f"new {project.workspace}\n"


def test_git_lfs(project):
    use(project, "git-lfs")
    project.shell("git init -q -b main; git lfs install --local; git lfs track '*.big'; echo old > a.big")
    project.commit_all()
    worktree = Worktree(Home(project.home), "run")
    worktree.create(project.workspace, project.shell("git rev-parse HEAD").strip(), project.env)
    hooks = contents(worktree.top / ".git/hooks")
    command = "cat a.big; echo new > a.big; git diff --name-only; git ls-files -o"
    assert run_in(Tree(worktree.top, {}), project, command) == "old\na.big\n"
    assert contents(worktree.top / ".git/hooks") == hooks

    tree = delivered(project, worktree)
    worktree.remove()

    assert project.shell(f"git ls-tree -r --name-only {tree} | grep -v ^docs/").split() == [
        ".gitattributes",
        "a.big",
        "src/greet.py",
    ]
    assert project.shell(f"git cat-file -p {tree}:a.big").startswith("version https://git-lfs")
    assert project.shell(f"git cat-file --filters {tree}:a.big") == "new\n"
