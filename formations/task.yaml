# yaml-language-server: $schema=../schemas/formation.json
# An agent does one task in a private worktree, and a result that passes becomes a branch.
# `runner do TASK` runs it with the verifiers and install steps of the project's formation.yaml.
kind: formation
title: Task
description: Do one task in a private worktree, and end with a branch. `runner do` adds the project's tests.
inputs:
  task: {description: What to change}
  base: {description: The commit that the work starts from, default: HEAD}
task: ${{ inputs.task }}
base: ${{ inputs.base }}
agent: claude
worktree: true
rounds: 3
mustChange: true

stages:
  - role: split
  - role: path
  - role: plan
  - role: isolate
    agent: checks
    # `runner do` puts the project's steps here, and repeats them after `fresh-tree` in `work`.
    steps:
      - {name: nothing to install, check: head}
  - role: modify
    brief: >-
      Add or update a test that fails without your change, where the project has tests. The runner commits
      the files that you leave, so remove what does not belong to the change.
  - role: work
    agent: checks
    steps:
      - {name: commit the work, check: commit-work}
      - {name: remove what a clone would lack, check: fresh-tree}
      - {name: installing changed no tracked file, check: after-install}
      - {name: conflict markers, check: conflict-markers}
      - {name: private keys, check: private-keys}
      - {name: access tokens, check: access-tokens}
      - {name: breakpoints, check: breakpoints}
      - {name: focused tests, check: focused-tests}
      - {name: test configuration, check: test-configuration, allowFail: true}

adversarial: {minAttacks: 2, subagents: false}

verifiers:
  - name: review
    brief: >-
      Review the diff against the task. Say fail if a part of the task is not done, if the change does
      something that the task does not ask for, or if it breaks a caller. Do not fail it for its style.
    steps:
      - {name: list the changed files, check: diff}
  - name: whitespace
    agent: checks
    steps:
      - {name: no stray white space, check: whitespace, allowFail: true}
