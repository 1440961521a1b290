"""Which branch a project's changes are merged into."""

from dataclasses import dataclass

from runner.git.command import ask_git
from runner.service.caller import Caller

_USUAL_NAMES = ("main", "master", "trunk", "develop", "development", "default")


@dataclass(frozen=True)
class Base:
    ref: str
    guessed: bool = False


def base_branch(caller: Caller) -> Base:
    def ask(*arguments: str) -> str:
        return ask_git(caller.directory, caller.environ, *arguments)

    def branches(prefix: str, *options: str) -> list[str]:
        return ask("for-each-ref", "--format=%(refname:lstrip=2)", *options, prefix).splitlines()

    remotes = sorted(ask("remote").splitlines(), key=lambda name: name != "origin")
    known = branches("refs/remotes") + branches("refs/heads")
    for remote in remotes:
        default = ask("symbolic-ref", f"refs/remotes/{remote}/HEAD").removeprefix("refs/remotes/")
        if default in known:
            return Base(default)
    names = (*_USUAL_NAMES, ask("config", "init.defaultBranch"))
    for name in names:
        for ref in (*(f"{remote}/{name}" for remote in remotes), name):
            if ref in known:
                return Base(ref)

    current = ask("branch", "--show-current")
    if current and not known:  # there is no commit yet
        return Base(current)
    # A topic branch holds the commits of the branch that it left.
    older = [
        name for name in branches("refs/heads", "--merged=HEAD", "--sort=committerdate") if name != current
    ]
    others = [name for name in branches("refs/heads", "--sort=-committerdate") if name != current]
    return Base(next(filter(None, (*older, *others, current)), "main"), guessed=bool(known))
