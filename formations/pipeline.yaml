# yaml-language-server: $schema=../schemas/pipeline.json
# runner apply formations/pipeline.yaml --input name=you
kind: pipeline
title: A first pipeline
inputs:
  name: {description: Who to greet, default: world}
steps:
  - name: look around
    cmd: uname -s
  - name: greet
    cmd: echo "Hello, $INPUT_NAME"
    expect: {match: '^Hello, \S'}
  - name: answer a prompt
    cmd: printf 'Go on? '; read -r answer; test "$answer" = yes
    respond: [{match: 'Go on\?', send: yes}]
    timeout: 10s
  - name: only in a git checkout
    if: git rev-parse --git-dir
    cmd: git status --short --branch
finally:
  - echo "This runs after success, failure or a stop"
