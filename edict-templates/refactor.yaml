# yaml-language-server: $schema=../schemas/court.json
kind: court
title: Refactor
description: Restructure code in small tested steps, with its behaviour pinned first and unchanged after.
inputs:
  goal:
    description: Which code to restructure, and what should be easier afterwards
  keep:
    description: What must stay exactly as it is
    default: public interfaces, command lines, configuration, stored formats and error messages
edict: |
  Restructure this code without changing what it does:

  ${{ inputs.goal }}

  Keep as they are: ${{ inputs.keep }}

  Find every user of the code first, also those that a search for its name misses: reflection,
  configuration, serialised names, build scripts and docs. Where no test holds its present behaviour,
  write one before moving anything. Then go in small steps, with the tests passing after each. A bug
  found on the way is reported and left as it is, so that the diff holds one kind of change.

  It is done when:
  - the goal is met, and a before and after shows it: a dependency gone, a rule in one place;
  - the same tests pass, with no change to them but imports and names;
  - the old form is gone, apart from what keeps a public interface alive;
  - the linters and type checks pass, and no unrelated code has been reformatted.

  Report the structure before and after, a list of what moved where, the test results from both
  sides, the order in which to read the diff, and the bugs that were found and left.

  Leave the work uncommitted, and keep any uncommitted work that is already here.
# In this order: each reads the reports of those before it.
ministries: [war, works, rites, justice]
bureausPerMinistry: 2
stageTimeout: 1h
tokenBudget: 25000000
offices:
  secretariat:
    brief: >-
      Name the target structure, and the steps that lead to it. War pins the behaviour, works
      restructures, rites updates docs that name what moved, and justice compares old and new.
  chancellery:
    brief: >-
      Veto a rewrite that cannot be tested step by step, an abstraction with only one use, and any
      change of behaviour.
  war:
    brief: >-
      Record which tests pass and fail now. Add tests for what the code does today, quirks and errors
      included, through interfaces that will survive. Do not touch the code under test.
  works:
    brief: >-
      Move code before you edit it, and prefer the language's rename tools to text replacement. When a
      test fails, take the step back; never adjust what the test expects.
  rites:
    writes: ['*.md', '*.mdx', '*.rst', '*.adoc', 'README*', docs/, doc/, man/, examples/]
    brief: Search the docs and examples for every old name and path. Leave past changelog entries alone.
  justice:
    writes: []
    brief: >-
      Run the old code, from a copy, and the new on the same inputs, and compare. Read the diff for what
      tests miss: order of evaluation, defaults, exception types, side effects on import, lost exports.
  censorate:
    brief: Compare the tests before and after. Charge every assertion that was removed, loosened or skipped.
