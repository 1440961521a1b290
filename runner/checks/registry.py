"""The built-in checks. A document names one as a step: `{check: NAME}`."""

from collections.abc import Mapping

from runner.checks import clean_tree, commits, configuration, probes, task_steps
from runner.checks.protocol import Check

_ALL = (
    Check("base", "The base is one commit, and there is a change to judge.", commits.find_base),
    Check("commits", "Lists the commits of the change.", commits.list_commits),
    Check(task_steps.DIFF, "Lists the changed files. Its verifier cites the diff.", commits.list_files),
    Check("clean-tree", "No file is uncommitted, in submodules too.", clean_tree.tree_is_clean),
    Check("hidden-edits", "No flag, filter or setting of git hides an edit.", clean_tree.no_hidden_edit),
    Check("conflict-markers", "No added line is a conflict marker.", probes.CONFLICT_MARKERS.run),
    Check("private-keys", "No commit adds a private key.", probes.PRIVATE_KEYS.run),
    Check("access-tokens", "No commit adds a well-known kind of access token.", probes.ACCESS_TOKENS.run),
    Check("breakpoints", "No added line is a debugger's breakpoint.", probes.BREAKPOINTS.run),
    Check("focused-tests", "No added line focuses a JavaScript test with `.only`.", probes.FOCUSED_TESTS.run),
    Check(
        "test-configuration", "No test or CI configuration changed.", configuration.configuration_unchanged
    ),
    Check("tracked-files", "Installing changed no tracked file.", clean_tree.tracked_files_unchanged),
    Check("head", "Names the commit and the tree that are verified.", commits.name_head),
    Check("up-to-date", "HEAD holds every commit of the base.", commits.is_up_to_date),
    Check("fixup-commits", "No commit waits to be squashed.", commits.no_fixup_commits),
    Check("whitespace", "No added line has stray white space.", commits.no_stray_whitespace),
    Check(task_steps.COMMIT_WORK, "Commits a task's files in its worktree.", task_steps.commit_work),
    Check(
        task_steps.FRESH_TREE, "Removes what a clone of that commit would lack.", task_steps.make_fresh_tree
    ),
    Check(
        task_steps.AFTER_INSTALL,
        "A task's install ran, and edited no tracked file.",
        task_steps.check_install,
    ),
)

CHECKS: Mapping[str, Check] = {check.name: check for check in _ALL}
