# yaml-language-server: $schema=../schemas/court.json
kind: court
title: Improve performance
description: Measure a workload, remove its real bottleneck, and prove the gain with the same results.
inputs:
  workload:
    description: What is too slow or too large, if possible as a command with realistic input
    default: the project's own benchmark, or else the main use that its README shows
  target:
    description: The figure to reach, such as "under 2 s" or "half the memory"
    default: the largest gain that a small, safe change can give
edict: |
  Make this workload cheaper, and prove it.

  Workload: ${{ inputs.workload }}
  Target: ${{ inputs.target }}

  Measure before changing anything: a realistic input, an optimised build, a warm-up, and at least
  five runs, given as median and range. Profile it, and work only on what the profile shows. Prefer
  doing less (a better algorithm, fewer queries, no repeated work) to caches, and caches to
  concurrency. Make one change at a time, and take back any whose gain is within the noise.

  It is done when:
  - the target is met, or the profile shows what stands in the way;
  - before and after were measured by the same command, on the same input and machine;
  - the output is the same as before, and the tests pass;
  - small inputs, cold starts and peak memory are no worse, or the price is stated.

  Report the figures before and after, the command and machine behind it, the bottleneck, what each
  change gave, what was tried and dropped, and what dominates now. Give no figure that was not
  measured. "Nothing worth changing" is a valid result.

  Put load on no shared or live system. Leave the work uncommitted, and keep any uncommitted work
  that is already here.
# In this order, and one at a time: overlapping work would spoil the measurements.
ministries: [revenue, works, war, justice]
bureaus: false
stageTimeout: 1h
tokenBudget: 20000000
offices:
  secretariat:
    brief: >-
      Fix the metric and the input in the orders. Revenue measures and profiles, works optimises, war
      tests, and justice measures again. Prescribe no optimisation before there is a profile.
  chancellery:
    brief: Veto a workload too small to show the problem, and an acceptance that has no measurement in it.
  revenue:
    writes: []
    brief: >-
      Build and measure in a copy. Your scratch folder will be gone afterwards, so put into the report
      all that it takes to repeat this: the script, how the input is made, every timing, a digest of
      the output, and the top of the profile. Try two sizes of input, to see how the cost grows.
  works:
    brief: >-
      Start with the largest share of revenue's profile, and measure after each change. A cache needs a
      bound and a rule for when it is stale. Stop at the target.
  war:
    brief: >-
      Run all of the project's checks, and test the edge cases of each new fast path. Guard the gain by
      counting calls, queries or allocations where you can; add no test that depends on the clock.
  justice:
    writes: []
    brief: >-
      Measure old and new yourself, in alternation, and compare their output, also on an input that
      nobody tuned for. Look for work that was skipped, or moved outside the timed part.
  censorate:
    brief: Trace each figure to a command that ran. Charge a gain that is smaller than the spread of the runs.
