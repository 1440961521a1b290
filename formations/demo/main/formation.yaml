extends: builtin:pull-request
title: Shop
verifiers:
  - {name: tests, tests: {format: tap}, steps: [python3 -m tests.run]}
  - {name: syntax, steps: [python3 -m py_compile shop.py]}
