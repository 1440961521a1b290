import pytest

from runner.court.transitions import IllegalMove, Phase, require_legal
from runner.model.status import Status


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (None, Phase.WORKING),
        (Phase.DRAFTING, Phase.DISPATCH),
        (Phase.REVIEW, Phase.WORKING),
        (Phase.WORKING, Phase.DRAFTING),
        (Phase.WORKING, Phase.MEMORIAL),
        (Status.DONE, Status.RUNNING),
        (Status.DISMISSED, Status.RUNNING),
        (Status.AWAITING_APPROVAL, Status.DONE),
        (Status.RUNNING, Status.WARN),
    ],
)
def test_a_move_that_is_not_in_the_table_raises(before, after):
    with pytest.raises(IllegalMove, match=f"from {before} to {after}"):
        require_legal(before, after)
