# yaml-language-server: $schema=../schemas/court.json
kind: court
title: Complete the docs
description: Correct and complete a project's documentation, and run its examples. Changes no code.
inputs:
  scope:
    description: What to document
    default: the README, and whatever a new user needs next
  audience:
    description: Who will read it
    default: an experienced programmer who is new to this project
edict: |
  Make this project's documentation true, and sufficient for its reader.

  Scope: ${{ inputs.scope }}
  Reader: ${{ inputs.audience }}

  The code is the authority. Compare the existing docs with it, and fix in this order: what is
  wrong, what keeps the reader from a first working result, what is missing from the reference, and
  what is hard to find. Keep the project's language, tone and tools. Extend a page before adding one,
  state each fact in one place, and leave generated pages to their generator.

  It is done when:
  - the reader can get from nothing to a working result by following the text literally;
  - every command and example that was added or changed has been run, or is reported as not run;
  - every option, default and limit that is stated matches the code;
  - links within the project resolve, and the docs build, if they have a build.

  Report what was wrong, what was added, which examples were run, and the gaps that remain. Where the
  code seems to be at fault, or a comment in it is, report that and leave it.

  Change only documentation. Try examples in a copy under $FORMATION_SCRATCH. Leave the work
  uncommitted, and keep any uncommitted work that is already here.
# In this order: each reads the reports of those before it.
ministries: [revenue, rites, war, justice]
writes: ['*.md', '*.mdx', '*.rst', '*.adoc', 'README*', docs/, doc/, man/, examples/, mkdocs.yml]
triage: false
bureausPerMinistry: 2
tokenBudget: 15000000
offices:
  secretariat:
    brief: >-
      Revenue takes stock, rites writes, war follows the result as its reader would, and justice checks
      the facts. Name the pages, and the question that each must answer.
  revenue:
    writes: []
    brief: >-
      List what users can reach (commands, options, settings, variables, public functions) from the
      code, and mark each as documented, wrong or missing, with the file and line of its definition.
  rites:
    brief: >-
      Start from what the reader wants to do. Put an example before its explanation, and paste its real
      output. Promise nothing that the code does not do, and delete what is no longer true.
  war:
    brief: >-
      Follow the docs word for word in a clean copy, using nothing that they do not tell you. Where a
      step fails, fix the text and start again.
  justice:
    writes: []
    brief: >-
      Check each changed statement against the code, above all defaults, units and versions. Look for
      real keys or addresses in examples, and for destructive commands that come without a warning.
  censorate:
    brief: Run some of the examples yourself. Charge an option that does not exist, and output that was made up.
