"""The example repository of `runner demo`: a small shop, and three branches that add the same feature."""

import os
import shutil
import sys
import tempfile
from importlib import resources
from pathlib import Path

from msgspec.structs import replace

from runner.git.command import GitError, git
from runner.model.errors import Refused
from runner.service.caller import Caller

# The user's own git settings, such as signing and hooks, are not meant for these commits.
_GIT_VARIABLES = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "runner",
    "GIT_AUTHOR_EMAIL": "runner@localhost",
    "GIT_COMMITTER_NAME": "runner",
    "GIT_COMMITTER_EMAIL": "runner@localhost",
}


def create_shop(caller: Caller) -> Caller:
    """Makes the repository in a new temporary folder, and returns a caller who works there."""
    folder = Path(tempfile.mkdtemp(prefix="runner-demo-")).resolve()
    path = os.pathsep.join([str(Path(sys.executable).parent), caller.environ.get("PATH", os.defpath)])
    # Python would take one branch's byte code for the other's: their files have the same size and second.
    environ = {**caller.environ, "PATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
    shop = replace(caller, directory=folder, environ=environ)
    _git(shop, "init", "--initial-branch=main")
    _commit(shop, "main", "Add up an order")
    return shop


def add_branch(shop: Caller, name: str) -> None:
    _git(shop, "switch", "--create", name, "main")
    _commit(shop, name, "Add a shipping fee")


def _commit(shop: Caller, version: str, message: str) -> None:
    with resources.as_file(resources.files("runner.formations") / "demo" / version) as source:
        for file in (*source.rglob("*.py"), *source.rglob("*.yaml")):
            name = file.relative_to(source)
            (shop.directory / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(file, shop.directory / name)
            _git(shop, "add", str(name))
    _git(shop, "commit", "--message", message)


def _git(shop: Caller, *arguments: str) -> None:
    try:
        git(shop.directory, shop.environ, *arguments, variables=_GIT_VARIABLES)
    except GitError as error:
        raise Refused(f"the example repository could not be made: {error}") from error
