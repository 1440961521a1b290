"""The runner as users get it: built, and installed away from the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest

from support.tools import ROOT, require

SHIPPED = {"runner": "runner", "schemas": "runner/schemas", "formations": "runner/formations"}
SHIPPED["edict-templates"] = "runner/edict_templates"


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def source(tmp_path):
    """A copy, because building leaves files behind."""
    copy = tmp_path / "source"
    for folder in SHIPPED:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, copy)
    return copy


def install_and_gate(project, requirement):
    """The dependencies are borrowed from this environment, so that no test needs the network."""
    uv, environment = require("uv"), project.root / "environment"
    run(uv, "venv", "--quiet", "--python", sys.executable, environment)
    (site,) = environment.glob("lib/python*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    options = ["--quiet", "--no-config", "--offline", "--no-deps", "--no-build-isolation", "--no-cache"]
    run(uv, "pip", "install", *options, "--python", environment, requirement, env=os.environ | project.env)
    project.write("doc.yaml", project.formation())
    run(environment / "bin" / "runner", "apply", "doc.yaml", cwd=project.workspace, env=project.env)
    assert project.status().data["verdict"] == "PASS"
    assert (site / "runner" / "schemas" / "formation.json").is_file()


def test_the_wheel_holds_the_whole_tree_and_runs_a_formation(project, source):
    files = {
        f"{target}/{path.relative_to(source / folder).as_posix()}"
        for folder, target in SHIPPED.items()
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    expected = {name.replace("runner/launcher", "formation_runner") for name in files}
    run(
        sys.executable, "-c", "from setuptools.build_meta import build_wheel; build_wheel('dist')", cwd=source
    )
    (wheel,) = source.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
    install_and_gate(project, wheel)


def test_an_install_from_a_git_url_runs_a_formation(project, source):
    run("bash", "-ec", "git init -q; git add .; git commit -qm source", cwd=source, env=project.env)
    install_and_gate(project, f"formation-runner @ git+{source.as_uri()}")
