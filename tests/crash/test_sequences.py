"""Random sequences of apply, stop, kill, edit, commit, switch branch, resume, undo and prune.

After each action: a PASS means that the verifiers pass on that tree when run again, and no content of the
user's has stopped existing, unless a role deleted it where the audit does not look. After a task, the
user's files are as they were, and its branch passes in a fresh clone and holds no ignored content. After a
follow-up, an update or a list, a branch that passed breaks no test of its base without an approval.

FORMATION_SEQUENCES=1000 pytest tests/crash/test_sequences.py   is the full test.
FORMATION_FIRST_SEED=N starts at another seed. A failure names its seed and lists its actions.
FORMATION_SEQUENCE_KIND=backlog plays only that kind.
"""

import os
from concurrent.futures import ProcessPoolExecutor

import pytest

from support.gate_sequences import play_all
from support.victim import FORKS

COUNT = int(os.environ.get("FORMATION_SEQUENCES", 14))
FIRST = int(os.environ.get("FORMATION_FIRST_SEED", 0))
BATCH = 50


@pytest.mark.parametrize("first", range(FIRST, FIRST + COUNT, BATCH))
def test_no_false_pass_and_no_lost_content(tmp_path, first):
    seeds = range(first, min(first + BATCH, FIRST + COUNT))
    with ProcessPoolExecutor(1, FORKS) as process:
        failures = process.submit(
            play_all, tmp_path, seeds, os.environ.get("FORMATION_SEQUENCE_KIND")
        ).result()
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)
