"""Running git."""

import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

# What `git rev-parse --local-env-vars` lists. Git sets some of them for a hook, and they would send
# every git command below the hook to the hook's own repository.
REPOSITORY_VARIABLES = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_CONFIG",
        "GIT_DIR",
        "GIT_GRAFT_FILE",
        "GIT_IMPLICIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_INTERNAL_SUPER_PREFIX",
        "GIT_NO_REPLACE_OBJECTS",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_REPLACE_REF_BASE",
        "GIT_SHALLOW_FILE",
        "GIT_WORK_TREE",
    }
)
# That list also has GIT_CONFIG_PARAMETERS (`git -c`) and GIT_CONFIG_COUNT. They stay, as they do when git
# itself enters a submodule: CI uses them for `safe.directory` and for credentials, and they redirect
# nothing, since git takes `core.worktree` and `core.bare` only from a repository's own configuration.

# A role may have written the configuration, and fsmonitor names a program to run. A replace ref
# would make git show other content than a commit holds.
_GLOBAL_OPTIONS = ("-c", "core.fsmonitor=false", "--no-optional-locks", "--no-replace-objects")
NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")


class GitError(Exception):
    pass


class Stopped(GitError):
    def __init__(self) -> None:
        super().__init__("the run was stopped")


def git_installed(environ: Mapping[str, str]) -> bool:
    return shutil.which("git", path=environ.get("PATH")) is not None


def without_repository_variables(environ: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environ.items() if name not in REPOSITORY_VARIABLES}


def git_bytes(
    directory: Path,
    environ: Mapping[str, str],
    *arguments: str,
    absent: int | None = None,
    stdin: bytes = b"",
    variables: Mapping[str, str] | None = None,
) -> bytes:
    """Git's output.

    The exit code `absent` is how this command says that there is no such thing. `variables` are
    added to the environment as they are, so a private GIT_INDEX_FILE goes there.
    """
    try:
        done = subprocess.run(
            ["git", *_GLOBAL_OPTIONS, *arguments],
            cwd=directory,
            env=without_repository_variables(environ) | dict(variables or {}),
            input=stdin,
            capture_output=True,
        )
    except OSError as error:
        raise GitError(f"git could not be run in {directory}: {error.strerror}") from error
    if done.returncode not in (0, absent):
        raise _failure(arguments, directory, done.stderr)
    return done.stdout


def git(
    directory: Path,
    environ: Mapping[str, str],
    *arguments: str,
    absent: int | None = None,
    stdin: bytes = b"",
    variables: Mapping[str, str] | None = None,
) -> str:
    """`git_bytes`, decoded as file names are."""
    output = git_bytes(directory, environ, *arguments, absent=absent, stdin=stdin, variables=variables)
    return os.fsdecode(output)


def git_lines(
    directory: Path,
    environ: Mapping[str, str],
    *arguments: str,
    stop: threading.Event,
    absent: int | None = None,
    stdin: bytes = b"",
    variables: Mapping[str, str] | None = None,
) -> Iterator[bytes]:
    """`git_bytes`, line by line. Once `stop` is set, git is ended and Stopped is raised."""
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as errors:
        given.write(stdin)
        given.seek(0)
        try:
            process = subprocess.Popen(
                ["git", *_GLOBAL_OPTIONS, *arguments],
                cwd=directory,
                env=without_repository_variables(environ) | dict(variables or {}),
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=errors,
            )
        except OSError as error:
            raise GitError(f"git could not be run in {directory}: {error.strerror}") from error
        with process:
            assert process.stdout is not None
            threading.Thread(target=_kill_if_stopped, args=[process, stop], daemon=True).start()
            yield from process.stdout
        if stop.is_set():
            raise Stopped
        if process.returncode not in (0, absent):
            errors.seek(0)
            raise _failure(arguments, directory, errors.read())


def _kill_if_stopped(process: "subprocess.Popen[bytes]", stop: threading.Event) -> None:
    while process.returncode is None:
        if stop.wait(0.1):
            process.kill()
            return


def _failure(arguments: tuple[str, ...], directory: Path, errors: bytes) -> GitError:
    while arguments[0] == "-c":
        arguments = arguments[2:]
    return GitError(f"git {arguments[0]} failed in {directory}: {' '.join(os.fsdecode(errors).split())}")


def ask_git(directory: Path, environ: Mapping[str, str], *arguments: str) -> str:
    """Git's answer, or an empty text if the command fails."""
    try:
        return git(directory, environ, *arguments).rstrip()
    except GitError:
        return ""
