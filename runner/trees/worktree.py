"""A run's private worktree, in the runner's home.

It is registered with the user's repository, so `git worktree list` shows it and `git gc` keeps its commit.
Inside it, git sees a repository of its own: a linked worktree would share the user's stash and settings.
"""

import contextlib
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

import filelock
from msgspec import Struct
from msgspec.structs import replace

from runner.git.command import NO_HOOKS, GitError, git
from runner.git.queries import is_top, top_of, tracked_files
from runner.model.caches import CACHES
from runner.model.codec import decode, encode
from runner.model.globs import literal_glob
from runner.store.files import read_json, remove, write_json
from runner.store.home import Home
from runner.trees.files import remove_soon, tree_errors
from runner.trees.ignored_files import is_build_output
from runner.trees.index import git_folder, new_files, submodules
from runner.trees.installed import Installation, environment_name
from runner.trees.inventory import Inventory, installed_only
from runner.trees.package_cache import PackageCache
from runner.trees.private_repository import borrow_repository, link_tool_folders
from runner.trees.python_environments import outside_environments

FOR_QUESTION = "-question-"  # follows the run's id in the name of a worktree that `runner ask` makes
# Tells a step that the repository around it is the private one.
WORKTREE_VARIABLE = "FORMATION_WORKTREE"
_MOST_PATTERNS = 1000
_CHECK_OUT = (
    *(*NO_HOOKS, "-c", "checkout.workers=0", "-c", "core.ignoreStat=false"),
    *("read-tree", "-u", "--reset", "--no-recurse-submodules"),
)


class WorktreeRecord(Struct, frozen=True):
    checkout: str
    commit: str
    registration: str  # git's folder for it, in the user's repository
    packages: tuple[str, ...] = ()
    installed: tuple[str, ...] = ()  # the ignored files that came from the checkout
    complete: bool = False
    workspace: str = ""  # the checkout, or the folder in it that the run is for
    built: tuple[str, ...] = ()  # those of `installed` that are build output
    environments: tuple[str, ...] = ()  # Python's, outside the checkout
    tips: tuple[str, ...] = ()  # the commits that the user's refs named


class Worktree:
    def __init__(self, home: Home, run_id: str) -> None:
        self._home, self.run_id = home, run_id
        self.folder = home.worktrees / run_id
        self.set_aside = self.folder / "set-aside"  # ignored files that were taken out of the tree
        self._start = self.folder / "start"  # the checkout's ignored files and packages, as they were

    @classmethod
    def around(cls, workspace: Path, home: Home) -> "Worktree | None":
        """The one that holds this folder."""
        folder = next((each for each in workspace.parents if each.parent == home.worktrees), None)
        return cls(home, folder.name) if folder else None

    @classmethod
    def all(cls, home: Home) -> list["Worktree"]:
        """Also those of runs that were killed before they began."""
        return [cls(home, each.name) for each in sorted(home.path.glob("worktrees/*")) if each.is_dir()]

    @cached_property
    def record(self) -> WorktreeRecord:
        return decode(WorktreeRecord, read_json(self.folder / "worktree.json"))

    @property
    def is_complete(self) -> bool:
        """False if there is none, or if making or removing it was interrupted."""
        return (self.folder / "worktree.json").exists() and self.record.complete

    @property
    def top(self) -> Path:
        return self.top_for(Path(self.record.checkout))

    @property
    def writable(self) -> list[Path]:
        """The parts that roles work in."""
        return [self.folder / "tree", self.folder / "support"]

    def original(self, name: str) -> Path:
        """One of the `installed` files, as the checkout had it. Release 0.2.0 kept no copy."""
        return (self._start / "project" if self._start.exists() else Path(self.record.checkout)) / name

    def top_for(self, checkout: Path) -> Path:
        # Some tools name things after the project's folder.
        return self.folder / "tree" / (checkout.name or "project")

    def names_of(self, workspace: Path, paths: Iterable[str]) -> set[str]:
        """From the worktree's top, for those paths of a workspace in it that do not lead out of it."""
        names = (os.path.relpath(workspace / path, self.top) for path in paths)
        return {name for name in names if not name.startswith("../")}

    def create(self, workspace: Path, commit: str, environ: Mapping[str, str]) -> list[str]:
        """`workspace` is the checkout or a folder in it. Returns warnings."""
        self.remove()
        checkout = top_of(workspace)
        top = self.top_for(checkout)
        with tree_errors("make the worktree"):
            self._home.make(top.parent)
            with self._registry_lock():
                options = ("--quiet", "--detach", "--no-checkout")
                git(checkout, environ, *NO_HOOKS, "worktree", "add", *options, str(top), commit)
            registration = str(git_folder(top))
            self._save(WorktreeRecord(str(checkout), commit, registration, workspace=str(workspace)))
            link_tool_folders(git_folder(checkout), Path(registration))
            git(top, environ, *_CHECK_OUT, commit)
            _make_private(top, top, environ)
            repositories, warnings = [""], list[str]()
            _add_submodules(checkout, top, "", environ, repositories, warnings)

            inventory = installed_only(checkout, repositories, environ, [self._home.path])
            inventory.environments = outside_environments(checkout, workspace, environ)
            installation = self._installation(inventory, workspace, environ)
            for folder in (self._start, *self.writable):
                folder.mkdir(exist_ok=True)
            installation.save()
            _copy_files(inventory.files, installation, top)
            installation.copy_packages(self._package_cache)
            _exclude_installed(inventory, top, environ)
            built = (
                name for name, entry in inventory.ignored.items() if is_build_output(checkout, entry, name)
            )
            tips = set(git(top, environ, "for-each-ref", "--format=%(objectname)").split()) - {commit}
            self._save(
                replace(
                    self.record,
                    packages=tuple(inventory.packages),
                    installed=tuple(inventory.files),
                    built=tuple(built),
                    environments=tuple(map(str, inventory.environments)),
                    tips=tuple(sorted(tips)),
                    complete=True,
                )
            )
        return warnings + installation.warnings

    def variables(self, workspace: Path, environ: Mapping[str, str]) -> dict[str, str]:
        """To set on top of `environ` for steps and agents. A resume may have other environments in use."""
        inventory = self._inventory()
        with tree_errors("prepare the worktree"):
            in_use = outside_environments(inventory.top, workspace, environ)
            copied = (each for each in in_use if (self.folder / "support" / environment_name(each)).exists())
            inventory.environments = list(copied)
            installation = self._installation(inventory, workspace, environ)
            variables = installation.variables(tracked_files(self.top, environ))
        return variables | {WORKTREE_VARIABLE: str(self.top)}

    def install_again(self, environ: Mapping[str, str], without: Collection[str]) -> list[Path]:
        """Put back what the checkout had, except build output and the package folders in `without`.

        Returns the tree's package folders.
        """
        inventory = self._inventory()
        inventory.packages = [name for name in inventory.packages if name not in without]
        installation = self._installation(inventory, Path(self.record.workspace), environ)
        _copy_files(set(inventory.files).difference(self.record.built), installation, self.top)
        installation.copy_packages()
        return list(installation.folders.values())

    def trust_index(self) -> None:
        """Only while no file has been edited since the checkout.

        Git reads every file that is as new as the index again, at each command. A later index saves that.
        """
        with tree_errors("prepare the worktree"):
            for folder in (self.top / ".git", Path(self.record.registration)):
                os.utime(folder / "index")

    def remove(self, wait: bool = True) -> None:
        """Also git's record of it. The user's repository may be gone.

        Without `wait`, a large worktree is renamed, and its files are deleted in the background.
        """
        with tree_errors(f"remove the worktree {self.folder}"):
            registrations = [
                git_folder(each.parent) for each in self.folder.glob("tree/*/.git") if each.is_file()
            ]
            if (self.folder / "worktree.json").exists():
                record = self.record
                registrations.append(Path(record.registration))
                installation = self._installation(self._inventory(), self.top, {})
                with contextlib.suppress(OSError):  # on a full disk, removing matters most
                    self._save(WorktreeRecord(record.checkout, record.commit, record.registration))
                    installation.give_back_packages(self._package_cache)
            for registration in filter(self._is_registered_at, registrations):
                with self._registry_lock():
                    remove(registration)
            if wait:
                remove(self.folder)
            else:
                remove_soon(self.folder)

    def _is_registered_at(self, registration: Path) -> bool:
        """Git gives a freed name to the next worktree, which may be the user's."""
        try:
            named = os.fsdecode((registration / "gitdir").read_bytes()).rstrip("\r\n")
        except OSError:
            return False
        return (registration / named).resolve().is_relative_to(self.folder)

    @contextlib.contextmanager
    def _registry_lock(self) -> Iterator[None]:
        """`git worktree add` fails if it meets another worktree's half-written record."""
        with filelock.FileLock(self.folder.parent / "lock"):
            yield

    def _save(self, record: WorktreeRecord) -> None:
        write_json(self.folder / "worktree.json", encode(record))
        self.record = record

    @property
    def _package_cache(self) -> PackageCache:
        return PackageCache(self._home, Path(self.record.checkout))

    def _inventory(self) -> Inventory:
        record = self.record
        return Inventory(
            Path(record.checkout),
            files=list(record.installed),
            packages=list(record.packages),
            environments=list(map(Path, record.environments)),
            ignored={name: name for name in record.installed},
        )

    def _installation(
        self, inventory: Inventory, workspace: Path, environ: Mapping[str, str]
    ) -> Installation:
        support, fixed = self.folder / "support", [self._home.path]
        return Installation(inventory, workspace, self.top, support, environ, fixed, self._start)


def project_of(workspace: Path, home: Home) -> Path:
    """For a folder in a private worktree, the checkout that it was made from. Else the top of its own."""
    worktree = Worktree.around(workspace, home)
    return Path(worktree.record.checkout) if worktree and worktree.is_complete else top_of(workspace)


def _copy_files(names: Iterable[str], installation: Installation, top: Path) -> None:
    for name in names:
        # What the commit holds wins, and a file that had gone before it could be saved was temporary.
        with contextlib.suppress(FileNotFoundError, FileExistsError, NotADirectoryError, PermissionError):
            if not os.path.lexists(top / name) and (top / name).resolve().is_relative_to(top):
                (top / name).parent.mkdir(parents=True, exist_ok=True)
                installation.copy_file(name)


def _exclude_installed(inventory: Inventory, top: Path, environ: Mapping[str, str]) -> None:
    if not inventory.files and not inventory.packages:
        return
    # A file such as `.env` must not reach the branch, even if a role drops the rule that ignores it,
    # or if that rule is not committed. Git tests every pattern on every file, hence the limit.
    shallowest = sorted(inventory.files, key=lambda name: name.count("/"))[:_MOST_PATTERNS]
    _exclude(top, list(map(literal_glob, (*inventory.packages, *shallowest))))
    _exclude(top, list(map(literal_glob, new_files(top, environ))))


def _make_private(source: Path, top: Path, environ: Mapping[str, str]) -> None:
    borrow_repository(source, top, environ)
    _exclude(top, list(CACHES))


def _exclude(top: Path, patterns: list[str]) -> None:
    with (top / ".git/info/exclude").open("ab") as file:
        file.write(os.fsencode("".join(f"\n{pattern}" for pattern in patterns) + "\n"))


def _add_submodules(
    checkout: Path, top: Path, parent: str, environ: Mapping[str, str], added: list[str], warnings: list[str]
) -> None:
    """Those that the user has checked out, each at the commit that its parent records. Nothing is fetched."""
    if not (top / parent / ".gitmodules").exists():
        return
    for own, commit in submodules(top / parent, environ).items():
        name = os.path.join(parent, own)
        if not is_top(checkout / name) or not (top / name).is_dir():
            continue
        _make_private(checkout / name, top / name, environ)
        remove(top / name / ".git/index")
        (top / name / ".git/HEAD").write_text(f"{commit}\n")
        try:
            git(top / name, environ, *_CHECK_OUT, commit)
        except GitError as error:
            remove(top / name)
            (top / name).mkdir()
            warnings.append(f"the submodule {name} is empty in the worktree: {error}")
            continue
        added.append(name)
        _add_submodules(checkout, top, name, environ, added, warnings)
