"""The record of the variables that a step set for later steps."""

from runner.model.codec import Id
from runner.model.events import NodeEvent
from runner.model.frozen import frozen


@frozen
class VariablesSet(NodeEvent):
    """The values are not here, since a run's folder may be uploaded."""

    index: int
    names: tuple[str, ...]
    digest: Id  # of the private file that holds them
