# yaml-language-server: $schema=../schemas/formation.json
# This repository's own gate. It needs no model and no key, and no role may write.
kind: formation
title: Self-check
inputs:
  base: {description: The ref that this checkout's tests are compared with, default: main}
base: ${{ inputs.base }}
task: Show that formation-runner, as it stands in this checkout, is fit to release.
stages:
  - role: split
    steps:
      - {name: list the packages, cmd: ls -d runner/*/}
  - role: path
    steps:
      - name: the runner under test is this checkout's
        cmd: test "$(python -P -c 'import runner; print(runner.__path__[0])')" -ef runner
  - role: plan
    steps:
      - {name: every shipped document compiles, cmd: runner validate formations/*.yaml edict-templates/*.yaml}
  - role: isolate
    writes: []
    steps:
      - {name: the tools are installed, cmd: pytest --version; ruff --version; mypy --version}
  - role: modify
    writes: []
    steps:
      - {name: the change is whatever is in the checkout, cmd: git status --short --branch}
  - role: work
    writes: []
    steps:
      - name: run a pipeline
        cmd: FORMATION_HOME="$FORMATION_SCRATCH" runner apply formations/pipeline.yaml
        expect: {match: ^PIPELINE DONE}

# grep exits 1 when it looked and found nothing, 0 on a hit, and 2 when it could not look.
adversarial:
  minAttacks: 4
  steps:
    - name: conflict markers
      cmd: grep -rnIE '^(<{7}|>{7}) ' runner schemas formations edict-templates docs README.md
      expect: {exitCode: 1}
      attack: {target: a merge, failure_mode: conflict markers ship in a template or a page}
    - name: debugger calls
      cmd: grep -rnE --include='*.py' '^\s*(breakpoint|pdb\.set_trace)\(\)' runner
      expect: {exitCode: 1}
      attack: {target: the source, failure_mode: a forgotten breakpoint hangs a user's CI job}
    - name: text run as code
      cmd: grep -rnE --include='*.py' 'shell=True|os\.system\(|(^|[^_.[:alnum:]])eval\(' runner
      expect: {exitCode: 1}
      attack: {target: process handling, failure_mode: an input or an agent's words reach a shell}
    - name: a false pass
      cmd: |
        cd "$FORMATION_SCRATCH"
        echo 'steps: ["false | cat"]' > lie.yaml
        FORMATION_HOME=home runner apply lie.yaml
      expect: {exitCode: 1, match: ^PIPELINE FAILED}
      attack: {target: the step runner, failure_mode: a failure inside a pipe is reported as success}

verifiers:
  - name: tests
    tests: true
    steps:
      - {cmd: 'pytest -q --junitxml "$FORMATION_TEST_REPORT"', timeout: 20m}
  - name: lint
    steps: [ruff check, ruff format --check, lint-imports]
  - name: types
    steps: [mypy]
