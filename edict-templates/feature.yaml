# yaml-language-server: $schema=../schemas/court.json
kind: court
title: Build a feature
description: Implement a feature in the project's own style, with tests and docs, and check it as a user would.
inputs:
  feature:
    description: What to build, for whom, and how it should behave. `feature=@spec.md` reads a file
  constraints:
    description: What must not change, and any limits on the design
    default: keep existing behaviour, and add no dependency that the feature can do without
edict: |
  Build this feature, ready for review:

  ${{ inputs.feature }}

  Constraints: ${{ inputs.constraints }}

  First read the contributor notes, and the existing feature that is most like this one, and follow
  their conventions. Where the request is silent, take the smallest design that serves it and note
  the choice. Build what was asked for and no more.

  It is done when:
  - a user can reach it through the real entry point, and it has been run that way;
  - bad input gets a clear error, and nothing is left as a stub or a hard-coded result;
  - each stated behaviour has a test that fails without the feature;
  - the project's tests, linters and type checks pass as they did before, none of them weakened;
  - the docs that a user would consult describe it, with an example that was run.

  Report how to use it, each requirement with the test or command that shows it is met, the choices
  that were made for the requester, and whatever is not done.

  Leave the work uncommitted, and keep any uncommitted work that is already here.
# In this order: each reads the reports of those before it.
ministries: [works, justice, war, rites, personnel]
bureausPerMinistry: 2
stageTimeout: 1h
tokenBudget: 30000000
offices:
  secretariat:
    brief: >-
      Number the requirements, and settle the names and signatures that users will see; repeat both in
      each order. Works builds, justice looks for faults, war fixes those and completes the tests,
      rites documents, and personnel accepts. A small feature needs only works and war.
  chancellery:
    brief: Veto orders that drop a requirement, add one, or accept the feature without ever running it.
  works:
    brief: >-
      Run the tests before you edit, and report what fails already. Get one thin path working from end
      to end, then fill it in. Use the project's helpers before you write your own.
  justice:
    writes: []
    brief: >-
      Read the new code, and try it with empty, huge and malformed input and with a failure halfway.
      Report each fault with the command that shows it, so that war can make a test of it.
  war:
    brief: >-
      Turn each fault that justice found into a failing test, then fix it. Test behaviour through the
      public interface. Finish with the whole of the project's checks.
  rites:
    writes: ['*.md', '*.mdx', '*.rst', '*.adoc', 'README*', 'CHANGELOG*', 'CHANGES*', 'NEWS*', docs/, doc/,
             man/, examples/, changelog.d/, .changeset/]
    brief: >-
      Describe what was built, which may differ from what was planned. Extend the existing pages before
      you add one, and add a changelog entry if the project keeps them.
  personnel:
    writes: []
    brief: >-
      Take the requirements from the edict itself, and try each as a user would, with only the docs to
      go by. Mark each met or not met, with the command and its output.
  censorate:
    brief: >-
      Read the diff for stubs, special cases that exist to pass a test, and edits that the feature did
      not need. Run the new tests yourself.
