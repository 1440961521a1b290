"""Checks of the base, the commits and their form."""

import re

from runner.change.base import Commit, NoRepository, UnknownBase, UnrelatedBase
from runner.checks.protocol import CLEAN, HIT, CheckContext, CheckResult
from runner.git.queries import AmbiguousRef, resolve_commit
from runner.model.text import decode_lossy, listing, one_line

_SHALLOW_CLONE = """\
This is a shallow clone. Fix: git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'
That fetches each branch as origin/BRANCH, so a new run needs --input base=origin/BRANCH.
On GitHub Actions give actions/checkout 'fetch-depth: 0'; on GitLab set 'GIT_DEPTH: 0'.
"""


def find_base(context: CheckContext) -> CheckResult:
    try:
        base = context.resolved_base()
    except NoRepository as error:
        return CheckResult(HIT, f"{error}\nFix: git init, then commit.\n", str(error))
    except AmbiguousRef as error:
        problem = f"The base {error}"
        return CheckResult(HIT, f"{problem}\nFix: a new run with --input base=FULL_NAME\n", problem)
    except UnknownBase as error:
        return _no_change(context, str(error), _fix_for_unknown_base(context))
    except UnrelatedBase as error:
        return _no_change(context, str(error), "name the branch that this one left: --input base=REF")
    if base.fork == base.head and not context.working_tree:
        problem = f"HEAD has no commit that the base '{context.base}' lacks, so there is no change to judge."
        fix = "commit the change on a branch, or judge the last commit with --input base=HEAD~1"
        return _no_change(context, problem, fix)
    return CheckResult(CLEAN, decode_lossy(context.change().diffstat()))


def _fix_for_unknown_base(context: CheckContext) -> str:
    if resolve_commit(f"origin/{context.base}", context.workspace, context.environ):
        return f"a new run with --input base=origin/{context.base}"
    return "git fetch origin, or a new run with a ref that 'git branch --all' lists: --input base=REF"


def _no_change(context: CheckContext, problem: str, fix: str) -> CheckResult:
    if context.repository.git("rev-parse", "--is-shallow-repository").strip() == "true":
        return CheckResult(HIT, f"{problem}\n{_SHALLOW_CLONE}", problem)
    return CheckResult(HIT, f"{problem}\nFix: {fix}\n", problem)


def list_commits(context: CheckContext) -> CheckResult:
    return CheckResult(CLEAN, _one_per_line(context.commits()))


def list_files(context: CheckContext) -> CheckResult:
    return CheckResult(CLEAN, decode_lossy(context.change().diffstat()))


def name_head(context: CheckContext) -> CheckResult:
    ids = context.read_once("head", lambda: context.repository.git("rev-parse", "HEAD", "HEAD^{tree}"))
    if context.working_tree:
        return CheckResult(CLEAN, f"The working tree, on top of {ids.split()[0]}\n")
    return CheckResult(CLEAN, ids)


def is_up_to_date(context: CheckContext) -> CheckResult:
    base = context.resolved_base()
    if base.fork == base.commit:
        return CheckResult(CLEAN, f"HEAD holds all of {context.base}.\n")
    problem = f"The base '{context.base}' has commits that HEAD lacks."
    return CheckResult(HIT, f"{problem}\nFix: git rebase {context.base}\n", problem)


def no_fixup_commits(context: CheckContext) -> CheckResult:
    commits = context.commits()
    waiting = [commit for commit in commits if commit.subject.startswith(("fixup! ", "squash! ", "amend! "))]
    if not waiting:
        return CheckResult(CLEAN, "No commit waits to be squashed.\n")
    output = _one_per_line(waiting) + f"Fix: git rebase -i --autosquash {context.base}\n"
    return CheckResult(
        HIT, output, f"Commits wait to be squashed: {listing((each.id[:10] for each in waiting), 5)}"
    )


def no_stray_whitespace(context: CheckContext) -> CheckResult:
    report = context.change().whitespace_errors()
    # Git also quotes each line, after a plus.
    found = list(re.finditer(r"^(?!\+)(.*:\d+): .*$", report, re.MULTILINE))
    if not found:
        return CheckResult(CLEAN, "No added line has stray white space.\n")
    output = "".join(f"{match[0]}\n" for match in found)
    return CheckResult(HIT, output, f"Stray white space at {listing((match[1] for match in found), 5)}")


def _one_per_line(commits: list[Commit]) -> str:
    return "".join(f"{commit.id[:10]} {one_line(commit.subject)}\n" for commit in commits)
