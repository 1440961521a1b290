"""What a document compiles to: the nodes, their order, and how many may overlap."""

from msgspec import Struct

from runner.model.codec import Id

# Globs that a node may write. None is anywhere, and () is nowhere.
Writes = tuple[str, ...] | None


class Slot(Struct, frozen=True):
    """A place in a pool. Nodes with the same holder share one, and keep it until the last has ended."""

    pool: Id
    holder: Id


class Command(Struct, frozen=True):
    """A step as the records know it. Its index is unique in the plan, and numbers its log."""

    index: int
    name: str
    cmd: str
    check: Id | None = None  # the name of a built-in check


class Node(Struct, frozen=True):
    id: Id
    role: Id
    after: tuple[Id, ...] = ()
    parallel: bool = False
    slots: tuple[Slot, ...] = ()
    critical: bool = True  # its failure blocks the nodes after it
    always: bool = False  # it runs after a failure or a stop too
    commands: tuple[Command, ...] = ()
    writes: Writes = None
    agent: str | None = None
    office: Id | None = None


class Plan(Struct, frozen=True):
    nodes: tuple[Node, ...]
    pools: dict[str, int] = {}

    @property
    def edges(self) -> list[tuple[str, str]]:
        return [(before, node.id) for node in self.nodes for before in node.after]
