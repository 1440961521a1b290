"""Laying one document over the one that it extends."""

from runner.document.tree import Item


def overlay(base: Item, over: Item) -> Item:
    merged = _merge(base, over)
    if "stages" in base.entries and isinstance(over.entries.get("stages", over).value, list):
        stages = _merge_stages(base.entries["stages"].items, over.entries["stages"].items)
        return merged.holding(merged.entries | {"stages": over.entries["stages"].holding(stages)})
    return merged


def _merge(base: Item | None, over: Item) -> Item:
    if base is None or not isinstance(base.value, dict) or not isinstance(over.value, dict):
        return over
    return over.holding(
        base.entries | {key: _merge(base.entries.get(key), item) for key, item in over.value.items()}
    )


def _merge_stages(base: list[Item], over: list[Item]) -> list[Item]:
    stages = list(base)
    unused = {str(stage.nearest(["role"]).value): number for number, stage in enumerate(base)}
    for stage in over:
        # A role that is new, or given twice, is appended: the formation's own check then locates it.
        if (number := unused.pop(str(stage.nearest(["role"]).value), None)) is None:
            stages.append(stage)
        else:
            stages[number] = _merge(stages[number], stage)
    return stages
