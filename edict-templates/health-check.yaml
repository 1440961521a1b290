# yaml-language-server: $schema=../schemas/court.json
kind: court
title: Health check
description: Examine a project's build, code, dependencies and docs, and rank what to fix. Changes nothing.
inputs:
  scope:
    description: The part of the project to examine
    default: the whole project
  concerns:
    description: Anything that worries you already
    default: none in particular
edict: |
  Give this project a health check, as an engineer would who is about to take it over.

  Scope: ${{ inputs.scope }}
  Known concerns: ${{ inputs.concerns }}

  Look at:
  - whether it builds and its tests pass by its own instructions, and what the tests leave unguarded;
  - bugs and security holes where outside input enters, where data is written and where errors are handled;
  - dependencies that are unpinned, unused, abandoned or under an awkward licence;
  - structure that makes change risky, above all in the files that change most often;
  - whether a newcomer could get from the README to a working result.

  It is done when each of those has been examined, or is named as not examined and why. A finding
  needs a file and line, or a command and its output, and the harm that follows from it. A large
  project cannot be read whole: sample where the risk is, and say what the sample was.

  Report a grade for each area (sound, needs work, at risk) with one sentence of reason. Then list
  the ten findings that matter most, by harm, each with its remedy and a rough size (hours, days,
  weeks). End with what is in good shape and should be left alone.

  Change nothing. Run whatever installs, builds or writes in a copy under $FORMATION_SCRATCH.
ministries: [war, justice, revenue, works, rites]
writes: []
triage: false
maxParallel: 5
bureausPerMinistry: 2
bureauMaxParallel: 4
tokenBudget: 20000000
offices:
  secretariat:
    brief: >-
      Find the languages, the entry points and the build and test commands first, and put them into
      the orders, so that five ministries do not each search for them. Give each area to one ministry.
  war:
    brief: >-
      Build and test with the commands that CI uses. Record the counts of passed, failed and skipped
      tests, and the time. Run a failing test again to tell a flaky one from a broken one, and tell a
      fault of the project from a tool that this machine lacks.
  justice:
    brief: >-
      Follow outside input to the queries, commands, paths and parsers that it reaches. Look for
      swallowed errors, missing permission checks and writes that a crash would leave half done. For a
      committed secret, give the file and line and never the value.
  revenue:
    brief: >-
      Hold the manifests against the lock files and against what the code imports. Call a version
      vulnerable or outdated only on the word of a tool that you ran; otherwise say it was not checked.
  works:
    brief: >-
      Use the history to find the files that change most and are fixed most. Judge those: import
      cycles, one rule written in several places, modules with many jobs, dead code. Size alone is no fault.
  rites:
    brief: >-
      Follow the README literally, and note the first step that fails. Hold the documented options and
      examples against the code. A wrong statement ranks above a missing one.
  censorate:
    brief: >-
      Confirm the gravest finding of each ministry yourself. Charge advice that would fit any project,
      and any area called sound that nobody examined.
