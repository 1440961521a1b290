# yaml-language-server: $schema=../schemas/formation.json
# Gates the change that is already committed between `base` and HEAD. A policy extends it:
#
#   extends: builtin:pull-request
#   verifiers:
#     - {name: tests, steps: [pytest -q]}
#     - {name: lint, steps: [ruff check]}
kind: formation
title: Pull request
description: Gate the commits between a base and HEAD. Extend it with your own verifiers.
inputs:
  base: {description: The ref that the change is to be merged into, default: main}
base: ${{ inputs.base }}
task: Decide whether the change between ${{ inputs.base }} and HEAD is fit to merge.

stages:
  - role: split
    agent: checks
    steps:
      - {name: find the base, check: base}

  - role: path
    agent: checks
    steps:
      - {name: list the commits, check: commits}
      # Here and not in `isolate`, whose steps a policy replaces.
      - {name: the tree is clean, check: clean-tree}
      - {name: the index hides no edit, check: hidden-edits}

  - role: plan
    agent: checks
    steps:
      - {name: test and CI configuration is unchanged, check: test-configuration, allowFail: true}

  - role: isolate
    agent: checks
    # Installers set up hooks, but none may move HEAD.
    writes: ["*", .git/config, .git/hooks/]
    steps:
      - {name: nothing to install, check: head}

  - role: modify
    agent: checks
    writes: []
    steps:
      - {name: installing changed no tracked file, check: tracked-files}
      - {name: the index hides no edit, check: hidden-edits}

  - role: work
    agent: checks
    writes: []
    steps:
      - {name: name what is verified, check: head}

adversarial:
  steps:
    - name: conflict markers
      check: conflict-markers
      attack: {target: the merge, failure_mode: conflict markers reach the base branch}
    - name: private keys
      check: private-keys
      attack: {target: the added lines, failure_mode: a private key is published with the source}
    - name: access tokens
      check: access-tokens
      attack: {target: the added lines, failure_mode: a live access token is published with the source}
    - name: breakpoints
      check: breakpoints
      attack: {target: the source, failure_mode: a forgotten breakpoint halts the program}
    - name: focused tests
      check: focused-tests
      attack: {target: the tests, failure_mode: one focused test switches the others off and the suite still passes}

# These two know nothing of the project and run none of its tests. A policy's own replace them.
verifiers:
  - name: history
    steps:
      - {name: no commit waits to be squashed, check: fixup-commits}
  - name: whitespace
    steps:
      - {name: no stray white space, check: whitespace, allowFail: true}
