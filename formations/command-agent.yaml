# yaml-language-server: $schema=../schemas/formation.json
# A script plays every role here. It writes greeting.txt, and `runner undo last` removes that again.
kind: formation
title: A formation played by a script
inputs:
  greeting: {description: The text to write, default: Hello from a formation.}
task: 'Write this greeting into greeting.txt: ${{ inputs.greeting }}'
agent: {use: command, command: [python3, formations/greeter.py]}
stages:
  - role: split
  - role: path
  - role: plan
  - {role: isolate, writes: []}
  - {role: modify, writes: [/greeting.txt]}
  - {role: work, agent: checks, writes: [], steps: [cat greeting.txt]}
adversarial:
  citations: [formations/greeter.py]
verifiers:
  - name: wording
    citations: [greeting.txt]
  - name: exact
    agent: checks
    steps: ['test "$(cat greeting.txt)" = "$INPUT_GREETING"']
