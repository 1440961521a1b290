# yaml-language-server: $schema=../schemas/court.json
# A court without a model: the orders are written in advance, and each is carried out by its steps.
# It only reads, so it runs in any directory: runner apply builtin:court
kind: court
title: A survey of this directory
inputs:
  limit: {description: 'The size in MiB above which a file counts as too large', default: 50}
edict: Take stock of this directory, and look for what should not be committed.
ministries: [revenue, justice, rites]
writes: []
maxParallel: 3
orders:
  - ministry: revenue
    task: Count the files, and look for any that is larger than ${{ inputs.limit }} MiB.
    acceptance: The count is in the log, and so is the name of each large file.
    steps:
      - name: count the files
        cmd: find . -name .git -prune -o -type f -print | wc -l
        expect: {match: '\d+'}
      - name: no large files
        cmd: find . -name .git -prune -o -type f -size "+${INPUT_LIMIT}M" -print
        expect: {notMatch: '\S'}
        allowFail: true
  - ministry: justice
    task: Look for files that an unfinished merge or patch left behind.
    acceptance: Each one is named in the log.
    steps:
      - name: no leftovers of a merge
        cmd: find . -name .git -prune -o -type f \( -name '*.orig' -o -name '*.rej' \) -print
        expect: {notMatch: '\S'}
        allowFail: true
  - ministry: rites
    task: See whether a newcomer would find a README.
    acceptance: The memorial says so if there is none.
    steps:
      - name: there is a README
        cmd: ls -1
        expect: {match: '(?i)^readme'}
        allowFail: true
