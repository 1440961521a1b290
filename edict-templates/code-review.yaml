# yaml-language-server: $schema=../schemas/court.json
kind: court
title: Code review
description: Review a change for bugs, security, tests and compatibility, and give a verdict. Changes nothing.
inputs:
  target:
    description: >-
      What to review: a branch, a commit, a range or some paths. HEAD is the current branch since it left the
      default branch, with uncommitted work; if that is empty, the last commit
    default: HEAD
  focus:
    description: What deserves the closest look
    default: correctness first, then security
edict: |
  Review this change as the engineer who will be called when it breaks.

  The change: ${{ inputs.target }}
  Focus: ${{ inputs.focus }}

  If your brief has a section "The change", that is exactly what to review. If not, find the change
  yourself; without version control, review the source files.

  Learn what it is meant to do from its commit messages and tests. Read the whole diff, and then the
  code around it: the callers of what changed, and the places that should have changed with it. Look at:
  - logic, edge cases, error paths, concurrency and resources that are not released;
  - input that reaches a query, a command, a path or a page, and who is allowed to do what;
  - whether the tests pass, and whether they would fail if the change were wrong;
  - what it breaks for existing callers, stored data, configuration and docs.

  It is done when every changed file has been read, or is named as skipped and why. A finding gives
  the file and line, the input or state that triggers it, what then goes wrong, and the smallest
  fix. Mark it "reproduced" or "from reading". Leave out taste, and what the project's formatter
  or linter would catch. No findings is a good result when it is true.

  Report the verdict first: approve, approve with remarks, or request changes. Then the findings as
  blocking, should fix, or minor, each once. List faults that were there before the change apart.
  End with the exact revisions that were reviewed and the commands that were run.

  Change nothing, and check nothing out here. Experiment in a copy under $FORMATION_SCRATCH.
change: ${{ inputs.target }}
verdict: true
ministries: [justice, war, works, rites]
writes: []
triage: false
maxParallel: 4
bureausPerMinistry: 2
bureauMaxParallel: 4
tokenBudget: 12000000
offices:
  secretariat:
    brief: >-
      Name the exact revisions and files in every order, so that all review the same thing. A small change needs only justice and war.
  chancellery:
    brief: Veto the orders if they leave a changed file out, or are about another change than the one that was named.
  justice:
    brief: >-
      Try to break it: empty, huge, malformed and repeated input, a failure halfway, two callers at
      once. Before you report a fault, look for the guard elsewhere that prevents it, and try to reproduce it.
  war:
    brief: >-
      Run the tests that cover the change. If one fails, see whether it failed before. In a copy, take
      the change out and keep its new tests: those that still pass prove nothing about it. Name new
      branches of the code that no test reaches, and assertions that were loosened or removed.
  works:
    brief: >-
      Look for existing code that already does the job, for work that grows faster than its input, and
      for a departure from how this project solves the same problem elsewhere. Name the simpler form.
  rites:
    brief: >-
      Compare what users depend on, before and after: signatures, flags, defaults, formats, schemas and
      exit codes. Check that docs, changelog and migrations follow.
  censorate:
    brief: >-
      A false alarm wastes the author's day. Open every blocking finding at its line, and charge those
      that the code does not confirm or that the change did not cause. Charge changed files that nobody read.
