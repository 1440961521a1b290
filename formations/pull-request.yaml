# yaml-language-server: $schema=../schemas/formation.json
# Gates the change that is already committed between `base` and HEAD. A policy extends it:
#
#   extends: builtin:pull-request
#   verifiers:
#     - {name: tests, steps: [pytest -q]}
#     - {name: lint, steps: [ruff check]}
#
# The steps are POSIX sh, and set -e themselves in case a policy names another shell. They use
# git's plumbing, which no diff setting changes.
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
      - name: find the base
        cmd: |
          set -e
          refuse() {
            printf '%s\n' "$1"
            if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
              echo "This is a shallow clone. Fix: git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'"
              echo "That fetches each branch as origin/BRANCH, so a new run needs --input base=origin/BRANCH."
              echo "On GitHub Actions give actions/checkout 'fetch-depth: 0'; on GitLab set 'GIT_DEPTH: 0'."
            else
              printf 'Fix: %s\n' "$2"
            fi
            exit 1
          }
          commit() { git rev-parse --quiet --verify --end-of-options "$1^{commit}"; }
          head=$(commit HEAD) || { echo "The gate needs a git repository with a commit. Fix: git init, then commit."; exit 1; }
          if ! base=$(commit "$INPUT_BASE"); then
            fix="git fetch origin, or start anew from a ref that 'git branch --all' lists: --input base=REF"
            if commit "origin/$INPUT_BASE" >/dev/null; then fix="a new run with --input base=origin/$INPUT_BASE"; fi
            refuse "The base '$INPUT_BASE' is not a commit here." "$fix"
          fi
          fork=$(git merge-base "$base" HEAD) ||
            refuse "HEAD and the base '$INPUT_BASE' share no history here." "name the branch that this one left: --input base=REF"
          [ "$fork" != "$head" ] ||
            refuse "HEAD has no commit that the base '$INPUT_BASE' lacks, so there is no change to judge." \
              "commit the change on a branch, or judge the last commit with --input base=HEAD~1"
          git diff-tree -r -M --stat=160 --summary "$fork" HEAD

  - role: path
    agent: checks
    steps:
      - name: list the commits
        cmd: git rev-list --oneline --reverse "$INPUT_BASE..HEAD" --
      # Here and not in `isolate`, whose steps a policy replaces.
      - name: the tree is clean
        cmd: |
          set -e
          set -- --exclude=formation.schema.json .
          for dropping in __pycache__ .pytest_cache .ruff_cache .mypy_cache .hypothesis .venv .tox .nox .eggs \
            '*.egg-info' .coverage '.coverage.*' node_modules .eslintcache .nyc_output '*.tsbuildinfo' .DS_Store
          do set -- --exclude="$dropping" "$@"; done
          if [ -d "${FORMATION_HOME-}" ]; then
            home=$(cd "$FORMATION_HOME" && pwd -P) here=$(pwd -P)
            case $home in "$here"/*) set -- "$@" ":(exclude,literal)${home#"$here"/}" ;; esac
          fi
          # A policy can be tried before it is committed: the gate records its digest.
          policies=$(git grep -lF --untracked --no-color builtin:pull-request -- '*.yaml' '*.yml' '*.json') || [ $? = 1 ]
          git --no-optional-locks status --porcelain --untracked-files=no >"$FORMATION_SCRATCH/dirty"
          git ls-files --others --exclude-standard "$@" >"$FORMATION_SCRATCH/new"
          grep -avxF -e "$policies" "$FORMATION_SCRATCH/new" >>"$FORMATION_SCRATCH/dirty" || [ $? = 1 ]
          [ -s "$FORMATION_SCRATCH/dirty" ] || { echo "The files are those of $(git rev-parse HEAD)."; exit 0; }
          head -n 50 "$FORMATION_SCRATCH/dirty"
          echo "The tree is not clean, so a verdict would not be about HEAD."
          echo "Fix: commit or stash these files, or list them in .gitignore."
          exit 1
      - &hidden-edits
        name: the index hides no edit
        cmd: |
          set -e
          git ls-files -v --full-name :/ >"$FORMATION_SCRATCH/flags"
          grep -aq '^[a-zS]' "$FORMATION_SCRATCH/flags" || { [ $? = 1 ]; exit; }
          # What a sparse checkout leaves out is no edit.
          : >"$FORMATION_SCRATCH/absent"
          if [ "$(git config --bool core.sparseCheckout)" = true ]; then
            awk 'sub(/^S /, "D\t")' "$FORMATION_SCRATCH/flags" >"$FORMATION_SCRATCH/absent"
          fi
          # A fresh index has no such flags.
          export GIT_INDEX_FILE="$FORMATION_SCRATCH/index"
          git read-tree HEAD
          git update-index -q --refresh
          git diff-files --name-status >"$FORMATION_SCRATCH/hidden"
          grep -avxF -f "$FORMATION_SCRATCH/absent" "$FORMATION_SCRATCH/hidden" || { [ $? = 1 ]; exit; }
          echo "These differ from HEAD, though marked assume-unchanged or skip-worktree. Fix: put them back."
          exit 1

  - role: plan
    agent: checks
    steps:
      - name: test and CI configuration is unchanged
        allowFail: true
        cmd: |
          set -e
          set --
          for name in conftest.py pytest.ini pytest.toml tox.ini noxfile.py setup.cfg pyproject.toml package.json \
            'jest.config.*' 'vitest.config.*' '.mocharc*' Cargo.toml Makefile .gitlab-ci.yml '.github/workflows/*'
          do set -- "$@" ":(top,glob)**/$name"; done
          git diff-tree -r --name-status --exit-code "$(git merge-base "$INPUT_BASE" HEAD)" HEAD -- "$@"

  - role: isolate
    agent: checks
    writes: ["*", .git/config, .git/hooks/] # installers set hooks up, but none may move HEAD
    steps:
      - {name: nothing to install, cmd: git --version}

  - role: modify
    agent: checks
    writes: []
    steps:
      - name: installing changed no tracked file
        cmd: |
          set -e
          changed=$(git --no-optional-locks status --porcelain --untracked-files=no)
          [ -n "$changed" ] || exit 0
          printf '%s\n' "$changed"
          echo "The steps of isolate changed these. Fix: commit what they write, or install from the lock file."
          exit 1
      - *hidden-edits

  - role: work
    agent: checks
    writes: []
    steps:
      - name: name what is verified
        cmd: git rev-parse HEAD 'HEAD^{tree}'

# Looks for $PROBE_LINES in the lines that the change adds to files whose names match $PROBE_FILES.
# It prints where, never what. Exit 0 is clean, 1 is a hit, and 2 means that it could not look.
x-probe: &probe |
  set -e
  trap 'echo "Could not look, which counts as a failure."; exit 2' EXIT
  export LC_ALL=C GIT_NO_REPLACE_OBJECTS=1
  set -f
  set -- :/
  for path in ${PROBE_EXCLUDE-}; do set -- "$@" ":(top,exclude)$path"; done
  fork=$(git merge-base "$INPUT_BASE" HEAD)
  git -c core.quotePath=false diff-tree -r -M -p -U0 --text --no-prefix --output-indicator-new='>' \
    "$fork" HEAD -- "$@" >"$FORMATION_SCRATCH/diff"
  cd "$FORMATION_SCRATCH"
  tr -d '\000\r' <diff >text
  : >places
  awk '
    /^\+\+\+ / { file = substr($0, 5); sub(/\t$/, "", file); wanted = file ~ ENVIRON["PROBE_FILES"] }
    /^@@ / { line = int(substr($3, 2)) }
    /^>/ && wanted {
      gsub(/EXAMPLE|xxxxxxxx|XXXXXXXX/, " ")  # what documentation writes in place of a secret
      print file ":" line >"places"
      print substr($0, 2)
    }
    /^[> ]/ { line++ }
  ' text >lines
  grep -anE -e "$PROBE_LINES" lines >hits || [ $? = 1 ]
  awk -F: 'FILENAME == "hits" { hit[$1]; next } FNR in hit { print $0 ": " ENVIRON["PROBE_FINDS"] }' hits places
  trap - EXIT
  [ -s hits ] || { echo "Clean: no added line holds $PROBE_FINDS."; exit 0; }
  echo "If that is meant, name the file in the policy: env: {PROBE_EXCLUDE: PATH}"
  exit 1

adversarial:
  brief: >-
    The change is already written: attack the diff, not a plan. Look for inputs that break it, callers that it
    forgets and tests that it weakens. Begin the target of each attack with PATH:LINE where you can. Say fail
    only for a fault that must keep it from being merged.
  steps:
    - name: conflict markers
      cmd: *probe
      env: {PROBE_FINDS: a conflict marker, PROBE_FILES: ., PROBE_LINES: '^(<{7}|>{7})( [^<>]|$)'}
      attack: {target: the merge, failure_mode: conflict markers reach the base branch}
    - name: private keys
      cmd: *probe
      env:
        PROBE_FINDS: a private key
        PROBE_FILES: .
        # The header with a body after it, on this line or the next. Code that only names the header is clean.
        PROBE_LINES: |-
          -----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----[[:space:]]*$
          -----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----(\\+[rn]|[[:space:]])*([A-Za-z0-9+/]{16}|Proc-Type)
          -----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----(\\[rn])+["'][[:space:]+\\]*$
      attack: {target: the added lines, failure_mode: a private key is published with the source}
    - name: access tokens
      cmd: *probe
      env:
        PROBE_FINDS: an access token
        PROBE_FILES: .
        # GitHub (two forms), GitLab, AWS, Slack, Stripe, Anthropic, OpenAI, npm and PyPI.
        PROBE_LINES: |-
          gh[pousr]_[A-Za-z0-9]{36}
          github_pat_[A-Za-z0-9]{22}_[A-Za-z0-9]{59}
          glpat-[A-Za-z0-9_-]{20}
          (^|[^A-Za-z0-9+/])(AKIA|ASIA)[A-Z0-9]{16}($|[^A-Za-z0-9+/])
          xox[abpr]-[0-9]{10,13}-[A-Za-z0-9-]{20}
          [rs]k_live_[A-Za-z0-9]{24}
          sk-ant-[a-z]+[0-9]{2}-[A-Za-z0-9_-]{80}
          sk-[A-Za-z0-9_-]+T3BlbkFJ[A-Za-z0-9_-]{20}
          (^|[^A-Za-z0-9_])npm_[A-Za-z0-9]{36}($|[^A-Za-z0-9_])
          pypi-AgEIcHlwaS5vcmc[A-Za-z0-9_-]{50}
      attack: {target: the added lines, failure_mode: a live access token is published with the source}
    - name: breakpoints
      cmd: *probe
      env:
        PROBE_FINDS: a breakpoint
        PROBE_FILES: '\.(py|[cm]?[jt]sx?)"?$'
        PROBE_LINES: '^[[:space:]]*(breakpoint\(\)|(import i?pdb; *)?i?pdb\.set_trace\(\)|debugger;)[[:space:]]*$'
      attack: {target: the source, failure_mode: a forgotten breakpoint halts the program}
    - name: focused tests
      cmd: *probe
      env:
        PROBE_FINDS: a focused test
        PROBE_FILES: '\.[cm]?[jt]sx?"?$'
        PROBE_LINES: '^[[:space:]]*(describe|it|test|test\.describe)\.only\('
      attack: {target: the tests, failure_mode: one focused test switches the others off and the suite still passes}

# These two know nothing of the project and run none of its tests. A policy's own replace them.
verifiers:
  - name: history
    steps:
      - name: no commit waits to be squashed
        cmd: git rev-list --oneline "$INPUT_BASE..HEAD" --
        expect: {notMatch: '^\w+ (fixup|squash|amend)! '}
  - name: whitespace
    steps:
      - name: no stray white space
        allowFail: true
        cmd: git diff-tree -r --check "$(git merge-base "$INPUT_BASE" HEAD)" HEAD
