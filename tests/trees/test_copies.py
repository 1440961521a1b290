import json
import sys
from threading import Event

import pytest

from runner.store.home import Home
from runner.trees import inventory
from runner.trees.copies import ProjectCopy

from support.trees import change_since, contents, copy_of, make_venv, on_old_code, run_in

FINDER = """\
import importlib.util, sys
MAPPING = {{'greet': {path!r}}}
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, MAPPING[name]) if name in MAPPING else None
sys.meta_path.append(Finder)
"""


@pytest.fixture
def changed(project):
    """A repository in which src/greet.py printed `hello`, and now prints `new`."""
    project.write(".gitignore", "generated/\n")
    project.commit_all()
    project.write("src/greet.py", "print('new')\n")
    return project


def install_editable(project, packages, kind):
    source = project.workspace / "src"
    if kind == "path":
        (packages / "greet.pth").write_text(f"{source}\n")
    elif kind == "path through a link":
        (project.root / "alias").symlink_to(project.workspace)
        (packages / "greet.pth").write_text(f"{project.root}/alias/src\n")
    else:
        (packages / "__editable___greet_finder.py").write_text(FINDER.format(path=f"{source}/greet.py"))
        (packages / "__editable__.greet.pth").write_text("import __editable___greet_finder\n")


@pytest.mark.parametrize("kind", ["path", "path through a link", "finder"])
def test_an_editable_install_leads_to_the_copy(changed, kind):
    install_editable(changed, make_venv(changed, ".venv"), kind)
    assert changed.shell(".venv/bin/python -c 'import greet'") == "new\n"
    assert on_old_code(changed, ".venv/bin/python -I -c 'import greet'") == "hello\n"


@pytest.mark.parametrize("folder", [".venv", "tools/env"])
def test_an_environment_of_which_git_ignores_only_a_part_is_copied_whole(changed, folder):
    packages = make_venv(changed, folder)
    install_editable(changed, packages, "path")
    changed.write(packages / "tool/generated/data.txt", "data\n")
    command = f"{folder}/bin/python -I -c 'import greet'; cat {folder}/lib/*/*/tool/generated/data.txt"
    assert on_old_code(changed, command) == "hello\ndata\n"


def test_scripts_and_the_activated_environment_are_the_copys(changed):
    install_editable(changed, make_venv(changed, "env"), "path")
    changed.write("env/bin/greet", f"#!{changed.workspace}/env/bin/python -I\nimport greet\n").chmod(0o755)
    changed.env["PATH"] = f"{changed.workspace}/env/bin:{changed.env['PATH']}"
    assert on_old_code(changed, "greet; . env/bin/activate; python -Ic 'import greet'") == "hello\nhello\n"


@pytest.mark.parametrize("kind", ["path", "finder"])
def test_an_interpreter_outside_the_workspace_imports_the_copy(changed, kind):
    packages = make_venv(changed, "../outside")
    install_editable(changed, packages, kind)
    (changed.root / "extra").mkdir()
    (changed.root / "extra/sitecustomize.py").write_text("print('customized')")
    changed.env["PYTHONPATH"] = str(changed.root / "extra")
    assert on_old_code(changed, "$TEST_ROOT/outside/bin/python -c 'import greet'") == "customized\nhello\n"


def test_an_active_environment_outside_the_workspace_is_copied(changed):
    install_editable(changed, make_venv(changed, "../outside"), "path")
    outside = changed.root / "outside"
    changed.env |= {"VIRTUAL_ENV": str(outside), "PATH": f"{outside}/bin:{changed.env['PATH']}"}
    before = contents(outside)
    assert on_old_code(changed, 'python -Ic "import greet"; rm -r "$VIRTUAL_ENV/lib"') == "hello\n"
    assert contents(outside) == before


@pytest.mark.parametrize("built", [False, True])
def test_an_install_that_is_not_editable_follows_the_copy_or_gets_a_warning(changed, built):
    packages = make_venv(changed, ".venv")
    (packages / "greet-1.dist-info").mkdir()
    origin = {"url": changed.workspace.as_uri(), "dir_info": {}}
    (packages / "greet-1.dist-info/direct_url.json").write_text(json.dumps(origin))
    (packages / "greet-1.dist-info/RECORD").write_text("greet.py,,\n_fast.so,," if built else "greet.py,,")
    (packages / "greet.py").write_text("print('installed')")
    if built:
        with copy_of(changed) as copy:
            assert copy.prepare().warnings[0].startswith("greet is installed as a built copy")
    else:
        assert on_old_code(changed, ".venv/bin/python -c 'import greet'") == "hello\n"


def test_variables_that_name_the_workspace_name_the_copy(changed):
    changed.env |= {"PYTHONPATH": f"{changed.workspace}/src", "OTHER": f"{changed.workspace}-2/src"}
    output = on_old_code(changed, f"{sys.executable} -S -c 'import greet'; echo $OTHER")
    assert output == f"hello\n{changed.workspace}-2/src\n"


def test_links_lead_into_the_copy_or_to_the_same_place_outside(changed):
    (changed.root / "outside.txt").write_text("outside\n")
    changed.shell(
        "mkdir node_modules; ln -s ../src node_modules/relative; ln -s $PWD/src node_modules/absolute"
    )
    changed.shell("mkdir generated; ln -s ../../outside.txt generated/far")
    output = on_old_code(changed, "cat node_modules/{relative,absolute}/greet.py generated/far")
    assert output == "print('hello')\nprint('hello')\noutside\n"


def test_generated_files_are_there_and_writing_them_leaves_the_workspace_alone(changed):
    for name in ("generated/version.py", "node_modules/.prisma/client.js", "node_modules/.package-lock.json"):
        changed.write(name, "1\n")
    command = "for f in $(find generated node_modules -type f); do cat $f; echo 2 > $f; done"
    assert on_old_code(changed, command) == "1\n1\n1\n"


def test_git_works_in_a_copy_and_cannot_reach_the_repository(changed):
    changed.shell("git tag -am one v1; git config user.nickname tea")
    command = "git describe; git config user.nickname; touch x; git stash -uq; git commit -qm x --allow-empty"
    assert on_old_code(changed, f"{command}; git config a.b c; git tag -d v1 >&2") == "v1\ntea\n"


def test_each_preparation_starts_clean(changed):
    changed.write("generated/count", "1\n")
    changed.write("new.txt", "")
    (changed.root / "hidden/src").mkdir(parents=True)
    (changed.root / "hidden/src/greet.py").write_text("hidden\n")
    old = change_since(changed)
    look = "cat src/greet.py generated/count; ls; echo 2 > generated/count; mkdir -p left/x; chmod 500 left"
    with copy_of(changed) as copy:
        trees = [(old, ["src/greet.py", "new.txt"]), (old, [], changed.root / "hidden"), (old, [])]
        seen = [run_in(copy.prepare(*each), changed, look).split() for each in trees]
    assert seen == [
        ["print('hello')", "1", "docs", "generated", "src"],
        ["hidden", "1", "docs", "generated", "new.txt", "src"],
        ["print('new')", "1", "docs", "generated", "new.txt", "src"],
    ]
    assert not (changed.root / "a copy").exists()


def test_a_copy_keeps_the_files_from_before_a_run_and_gets_what_that_run_installed(changed):
    changed.shell("mkdir generated; echo first | tee generated/db generated/gone")
    run = "echo later | tee generated/{db,new,_version.py} docs/first.md; rm generated/gone"
    look = "cat generated/db node_modules/a; ls generated; sed -n /later/p docs/*; echo x > generated/db"
    with copy_of(changed) as copy:
        copy.keep_state()
        changed.shell(f"{run}; mkdir node_modules; echo installed > node_modules/a")
        for _ in range(2):
            seen = run_in(copy.prepare(), changed, look).split()
            assert seen == ["first", "installed", "_version.py", "db", "gone"]


def test_stale_build_output_stays_stale_and_an_old_version_is_newer(changed):
    changed.shell("mkdir generated; echo stale > generated/out; touch -t 200001010000 generated/out")
    build = "[ src/greet.py -nt generated/out ] && cp src/greet.py generated/out; cat generated/out"
    old = change_since(changed)
    with copy_of(changed) as copy:
        copy.keep_state()
        changed.shell(build)
        for paths, word in ([], "new"), ([], "new"), (["src/greet.py"], "hello"), ([], "new"):
            assert run_in(copy.prepare(old, paths), changed, build) == f"print('{word}')\n"


def test_what_a_step_does_to_the_packages_or_to_git_is_put_back(changed):
    for name in "abc":
        changed.write(f"node_modules/{name}/lib/index.js", name)
    before = contents(changed.workspace / "node_modules")
    edits = ["printf x > a/lib/index.js", "mv a d; mv b a; mv d b", "rm -r c/lib; touch a/new", "git tag new"]
    with copy_of(changed) as copy:
        tree = copy.prepare()
        for edit in edits:
            run_in(tree, changed, f"cd node_modules; {edit}")
            copy.prepare()
            assert run_in(tree, changed, "cd node_modules; cat */lib/*; ls a") == "abclib\n"
        assert run_in(tree, changed, "git tag") == ""
    assert contents(changed.workspace / "node_modules") == before


def test_an_overlay_never_writes_through_a_link(changed):
    (changed.root / "outside").mkdir()
    changed.shell("ln -s ../outside tests; mkdir -p ../hidden/tests; touch ../hidden/tests/test_x.py")
    with copy_of(changed) as copy:
        assert (copy.prepare(overlay=changed.root / "hidden").workspace / "tests/test_x.py").exists()
    assert not list((changed.root / "outside").iterdir())


def test_a_home_inside_the_workspace_is_not_copied(changed):
    home = changed.write(".runs/old/log", "").parents[1]
    with ProjectCopy(changed.workspace, home / "copy", changed.env, Home(home)) as copy:
        assert run_in(copy.prepare(), changed, "ls -A").split() == [".git", ".gitignore", "docs", "src"]


def test_an_ignored_data_set_is_left_out_with_a_warning(changed, monkeypatch):
    monkeypatch.setattr(inventory, "MOST_IGNORED_FILES", 2)
    changed.shell("mkdir generated; touch generated/{1,2,3}")
    with copy_of(changed) as copy:
        tree = copy.prepare()
        assert not (tree.workspace / "generated").exists()
    assert tree.warnings[0].endswith("2 files: generated")


def test_byte_code_is_not_kept_outside_the_copy(changed):
    changed.env["PYTHONPYCACHEPREFIX"] = str(changed.root / "byte-code")
    assert on_old_code(changed, f"cd src; {sys.executable} -c 'import greet'") == "hello\n"
    assert not (changed.root / "byte-code").exists()


def test_byte_code_outlives_a_run_only_while_its_source_does(changed):
    changed.write("src/other.py", "")
    changed.env.pop("PYTHONDONTWRITEBYTECODE", None)
    # Python compares only a file's size, and its time in whole seconds.
    run = f"cd src; touch -t 200001010000 *.py; {sys.executable} -c 'import greet, other'"
    with copy_of(changed) as copy:
        assert run_in(copy.prepare(), changed, run) == "new\n"
        assert run_in(copy.prepare(written={"src/greet.py": "print('two')\n"}), changed, run) == "two\n"
        run_in(
            copy.prepare(), changed, f"cd src; {sys.executable} -c 'import greet, other'; touch __pycache__/x"
        )
        kept = run_in(copy.prepare(written={"src/greet.py": ""}), changed, "ls src/__pycache__").split()
    assert [name.partition(".")[0] for name in kept] == ["other"]


@pytest.mark.parametrize("is_stopped", [False, True])
def test_packages_that_were_copied_early_are_brought_up_to_date(changed, is_stopped):
    packages = make_venv(changed, ".venv")
    install_editable(changed, packages, "path")
    for name in ("kept", "upgraded", "removed"):
        (packages / f"{name}.py").write_text("print(1)")
    stop = Event()
    if is_stopped:
        stop.set()
    with ProjectCopy(changed.workspace, changed.root / "copy", changed.env, Home(changed.home)) as copy:
        copy.keep_state()
        copy.fill_package_cache(stop)
        assert bool(list(changed.home.rglob("kept.py"))) is not is_stopped
        (packages / "upgraded.py").write_text("print(22)")
        (packages / "removed.py").unlink()
        tree = copy.prepare(written={"src/greet.py": "print('copy')"})
        assert (
            run_in(tree, changed, ".venv/bin/python -I -c 'import greet, kept, upgraded'") == "copy\n1\n22\n"
        )
        assert not list(tree.workspace.rglob("removed.py"))
