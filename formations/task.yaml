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
    # `runner do` puts the project's steps in place of the middle one, and repeats all three in `work`.
    steps:
      - name: remove what an earlier install made
        if: &in_worktree test "$(git rev-parse --show-toplevel)" = "${FORMATION_WORKTREE-}"
        cmd: |
          set -e
          cd "$FORMATION_WORKTREE"
          echo . >> .git/install-made # some greps take an empty list to match everything
          untracked() { git -c core.quotePath=false ls-files --others --directory "$@"; }
          untracked --ignored --exclude-standard | { grep -xF -f .git/install-made || test $? = 1; } |
            while IFS= read -r name; do rm -rf "./$name"; done
          { echo .; untracked; } > .git/before-install
      - {name: nothing to install, check: head}
      - name: note what the install made
        if: *in_worktree
        cmd: |
          set -e
          cd "$FORMATION_WORKTREE"
          git -c core.quotePath=false ls-files --others --directory > .git/after-install
          grep -vxF -f .git/before-install .git/after-install > .git/install-made || test $? = 1
  - role: modify
    brief: >-
      Add or update a test that fails without your change, where the project has tests. You need not commit:
      the runner commits the files that you leave, so remove what does not belong to the change.
  - role: work
    agent: checks
    steps:
      # Verifiers then see what they see in a pull request: a clean tree, and the change in base..HEAD.
      # The fixed name and date give the same commit for the same files. The branch gets its own commit.
      - name: commit the work
        if: *in_worktree
        env:
          GIT_AUTHOR_NAME: runner
          GIT_AUTHOR_EMAIL: runner@localhost
          GIT_COMMITTER_NAME: runner
          GIT_COMMITTER_EMAIL: runner@localhost
        cmd: |
          set -e
          GIT_AUTHOR_DATE=$(git log -1 --no-show-signature --format=%cI "$INPUT_BASE" --)
          export GIT_AUTHOR_DATE GIT_COMMITTER_DATE="$GIT_AUTHOR_DATE"
          git -c core.hooksPath=/dev/null -c core.safecrlf=false add --all --sparse :/
          tree=$(git -c core.hooksPath=/dev/null write-tree)
          commit=$(git commit-tree -p "$INPUT_BASE" -m 'Do the task' "$tree")
          git -c core.hooksPath=/dev/null update-ref HEAD "$commit"
          git diff-tree -r --stat=160 "$INPUT_BASE" HEAD
      # The branch will lack them, so the tests must too. Python would import such a folder as a package.
      - name: remove folders that hold no file
        if: *in_worktree
        cmd: |
          set -e
          cd "$FORMATION_WORKTREE"
          git ls-files -z --others --directory | xargs -0 sh -ec '
            for folder; do
              case $folder in *[!/]) continue ;; esac
              file=$(find "./$folder" -name __pycache__ -prune -o ! -type d -print -quit) || continue
              if test -z "$file"; then rm -rf "./$folder"; else git clean -fdq -- ":(literal)$folder"; fi
            done' sh
      - name: installing changed no tracked file
        if: *in_worktree
        cmd: |
          cd "$FORMATION_WORKTREE"
          git diff --exit-code --no-ext-diff --ignore-submodules=dirty HEAD -- && exit
          git -c core.hooksPath=/dev/null reset --quiet --hard --no-recurse-submodules
          echo 'Installing made these edits, so they are undone. Make them yourself, or remove their cause.'
          exit 1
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
      - {name: list the changed files, cmd: 'git diff --stat=160 --summary "$INPUT_BASE" --'}
  - name: whitespace
    agent: checks
    steps:
      - {name: no stray white space, check: whitespace, allowFail: true}
