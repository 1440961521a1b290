# yaml-language-server: $schema=../schemas/court.json
kind: court
title: Troubleshoot
description: Reproduce a fault, find its cause, fix that, and leave a test that guards it.
inputs:
  symptom:
    description: What happens and what should, with the exact error. `symptom=@report.txt` reads a file
  clues:
    description: How to trigger it, when it began, where it occurs, and what has been tried
    default: none
edict: |
  Find the cause of this fault, and fix it:

  ${{ inputs.symptom }}

  Clues: ${{ inputs.clues }}

  Reproduce it before changing anything, and shrink the reproduction. Treat any diagnosis in the
  report as one hypothesis among several, and tell them apart by experiment. A cause is found when it
  explains every symptom, and the fault can be switched on and off through it.

  It is done when:
  - a regression test fails on the old code for the reported reason, and passes on the new;
  - the fix is at the cause: a retry, a longer timeout, a swallowed error or a skipped test is none;
  - the same mistake has been searched for elsewhere in the project;
  - the other tests pass as they did before, and all debugging aids are gone.

  If it cannot be reproduced, or its cause lies outside the project, make no speculative fix. Say what
  was tried, what is ruled out, and which log or measurement would settle it.

  Report the cause in two sentences with its file and line, the evidence, the fix, the reproduction's
  output before and after, and any data that the fault may have damaged.

  Touch no live system or real data. Bisect in a clone under $FORMATION_SCRATCH. Leave the work
  uncommitted, and keep any uncommitted work that is already here.
# In this order: each reads the reports of those before it.
ministries: [war, works, justice]
bureaus: false # one line of reasoning finds a cause sooner than four
stageTimeout: 1h
tokenBudget: 20000000
offices:
  secretariat:
    brief: >-
      War reproduces, diagnoses and writes the failing test; works fixes; justice tries to disprove the
      fix. Name suspects if you have any, but write no order that takes a cause for granted.
  chancellery:
    brief: Veto orders that prescribe a fix before the cause is shown, or that never rerun the original symptom.
  war:
    brief: >-
      Change one thing at a time, and note each hypothesis with the experiment that settled it. For a
      fault that comes and goes, measure how often. Leave the failing test in place and the product's
      code as you found it. Give the exact command that reproduces the fault.
  works:
    brief: >-
      See war's test fail, then make the smallest change that removes the cause. Fix other instances of
      the same mistake, and tidy nothing else. If war showed no cause, change nothing and say so.
  justice:
    writes: []
    brief: >-
      Rerun the symptom as it was reported, then with neighbouring inputs. In a copy, take the fix out
      and see the test fail. Repeat an intermittent case often enough that luck cannot explain a pass.
  censorate:
    brief: Charge a cause that is asserted without an experiment, and a fix that only hides the symptom.
