"""The spellings of plans written for dsh-arch and dsh-court."""

from runner.document.schemas import child_schema
from runner.document.tree import Item
from runner.model.codec import Json
from runner.model.errors import Problem
from runner.model.roster import office_id

# Their key: ours (None if it means nothing here), and the unit of its number. Any duration key of
# ours may also end in `Ms`.
SPELLINGS: dict[str, tuple[str | None, str | None]] = {
    "workspace": ("cwd", None),
    "terminalMode": ("terminal", None),
    "longLine": (None, None),
    "taizi": ("triage", None),
    "si": ("bureaus", None),
    "siMaxPerDept": ("bureausPerMinistry", None),
    "siMaxParallel": ("bureauMaxParallel", None),
    "siTimeoutMs": ("bureauTimeout", "ms"),
    "stallThresholdSec": ("stallThreshold", "s"),
}


def hoist_plan(root: Item, problems: list[Problem]) -> Item:
    """`plan: {steps: …}` stands for its keys at the top level."""
    entries = dict(root.entries)
    if "plan" in entries and isinstance(entries["plan"].value, dict):
        for key, item in entries.pop("plan").entries.items():
            _put(entries, key, item, problems)
    return root.holding(entries)


def translate(entries: dict[str, Item], schema: Json, problems: list[Problem]) -> dict[str, Item]:
    """One mapping's keys in our spelling."""
    ours: dict[str, Item] = {}
    known = schema.get("properties", {})
    for key, item in entries.items():
        name, unit = SPELLINGS.get(key, (key[:-2], "ms") if key.endswith("Ms") else (key, None))
        if (known and name is None) or ("terminal" in known and _is_their_terminal(key, item, problems)):
            continue
        if name not in known or (
            unit and (child_schema(schema, name or "") or {}).get("x-text") != "duration"
        ):
            name = office_id(key) if "enum" in schema.get("propertyNames", {}) else key
        elif unit and type(item.value) in (int, float):
            item = item.holding(f"{item.value:f}{unit}".replace(".000000", ""))
        elif unit:
            problems.append(Problem(item.place, f"{key} must be a number"))
            continue
        _put(ours, name or key, item, problems)
    return ours


def _is_their_terminal(key: str, item: Item, problems: list[Problem]) -> bool:
    if key == "terminal" and item.value == "session":
        message = "`terminal: session` is not supported: the runner always runs the commands itself"
        problems.append(Problem(item.place, message))
    return key == "terminal" and item.value in ("plugin", "session")


def _put(entries: dict[str, Item], key: str, item: Item, problems: list[Problem]) -> None:
    if key in entries:
        problems.append(Problem(item.at_key, f"'{key}' is already given on line {entries[key].at_key.line}"))
    entries[key] = item
