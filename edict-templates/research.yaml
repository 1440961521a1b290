# yaml-language-server: $schema=../schemas/court.json
kind: court
title: Research a question
description: Study a technical question from several sides at once, and recommend an answer. Changes nothing.
inputs:
  question:
    description: The question, and the decision that hangs on it
  criteria:
    description: What a good answer is judged by, most important first
    default: fit with this project, risk, effort to adopt, and cost to keep up
edict: |
  Answer this question well enough that a decision can rest on it:

  ${{ inputs.question }}

  Judge by: ${{ inputs.criteria }}

  Begin with what this project does today, and what that rules out. If the question is a choice,
  compare the serious options by the same criteria, and count changing nothing among them. Prefer an
  experiment to source code, source code to documentation, and documentation to opinion. Look as hard
  for evidence against the favourite as for it.

  It is done when each claim that the answer rests on is marked as measured (with the command), read
  (with the file and line, or the address and version), or inferred. Cite only what was opened. What
  comes from memory is marked as unverified; if there is no network, say so.

  Report the answer in the first two sentences, with how sure it is. Then give the comparison, the
  strongest case against the answer, what would change it, what is still unknown, and the cheapest
  next step. Where the ministries disagree, show both sides and their evidence.

  Change nothing. Build prototypes under $FORMATION_SCRATCH, and quote what matters of them, since
  that folder is not kept. Send none of the project's code or data to an outside service.
ministries: [works, war, revenue, justice, rites]
writes: []
maxParallel: 5
draftCount: 2
bureausPerMinistry: 2
bureauMaxParallel: 4
tokenBudget: 20000000
offices:
  secretariat:
    brief: >-
      Split the question into parts that can be studied at the same time, none waiting for another's
      result. Name the same options and criteria in every order, so that the reports can be compared.
      Always give one ministry the case against the likeliest answer.
  chancellery:
    brief: Veto orders that assume the answer, omit an obvious option, or study what cannot affect the decision.
  works:
    brief: Trace how the project works today, and name the files and interfaces that each option would change.
  war:
    brief: >-
      Find the assumption on which most depends, and test it with the smallest prototype that could
      disprove it. Give every option the same input and the same care.
  revenue:
    brief: >-
      Cost the adoption, the upkeep and the way back out. Check licences, dependencies and signs of
      maintenance. Give estimates as ranges, with what they assume.
  justice:
    brief: Suppose that the likeliest answer was taken and had failed a year later. Find out how, and how likely that is.
  rites:
    brief: Read the standards and the makers' own docs, for the versions in use. Say what existing users would notice.
  censorate:
    brief: Open the sources on which the answer depends. Charge one that does not exist, or does not say what is claimed.
