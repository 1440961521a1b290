"""A run's time is that of its work."""

import pytest

from runner.model import events as ev
from runner.model.budget import Budget
from runner.model.plan import Node, Plan
from runner.model.state import State
from runner.model.status import Status

ORIGIN, PLAN = ev.Origin("", ""), Plan((Node("work", "work"),))
STARTED = ev.RunStarted(2, "", "", "", "", ORIGIN, "", PLAN, (), "", "", {}, Budget(), at=100)
HELD, DIED = ev.RunEnded(Status.AWAITING_APPROVAL, at=107), ev.Interrupted(109, at=700)
RESUMED, DONE = ev.Resumed(("work",), {}, Budget(), at=700), ev.RunEnded(Status.DONE, at=702)


@pytest.mark.parametrize(
    ("events", "of_run", "of_attempt"),
    [
        ([HELD, DONE], 7, 0),
        ([HELD, RESUMED, DONE], 9, 0),
        ([DIED, DONE], 9, 8),
        ([DIED, RESUMED, DONE], 11, 8),
        ([ev.BudgetSet(Budget(), at=699), RESUMED, DONE], 3, 0),  # 0.2.0 did not record a death
    ],
)
def test_pauses_do_not_count(events, of_run, of_attempt):
    state = State(STARTED, [ev.NodeStarted("work", at=101), *events])
    assert (state.seconds, state.attempts[0].seconds) == (of_run, of_attempt)
