"""The record of the variables that a step set for later steps."""

from runner.model.codec import Id
from runner.model.events import NodeEvent

# Asks the steps of `isolate` to install, also where something is installed already.
INSTALL_VARIABLE = "GATE_INSTALL"


class VariablesSet(NodeEvent, frozen=True):
    """The values are not here, since a run's folder may be uploaded."""

    index: int
    names: tuple[str, ...]
    digest: Id  # of the private file that holds them
