"""A document's inputs, and the references to them."""

import re
from collections.abc import Callable, Mapping

from runner.model.codec import Json
from runner.model.errors import Refused
from runner.model.text import suggestion

REFERENCE = re.compile(r"\$\{\{\s*inputs\.([^\s{}]+)\s*\}\}")
# Linux starts no program with a longer variable.
MAX_BYTES = 128_000


def variable(name: str) -> str:
    return "INPUT_" + name.upper().replace("-", "_")


def fill(text: str, inputs: Mapping[str, str], escape: Callable[[str], str] = str) -> str:
    return REFERENCE.sub(lambda found: escape(inputs[found[1]]), text)


def resolve_inputs(declared: Json, given: Mapping[str, str], required: bool) -> dict[str, str]:
    """A value for every input. Unless `required`, a missing one stands as its name in angle brackets."""
    faults = [
        f"there is no input '{name}'. {suggestion(name, declared)}" for name in given if name not in declared
    ]
    values = {}
    for name, about in declared.items():
        value = given.get(name, (about or {}).get("default"))
        if value is None and required:
            meaning = f" ({about['description']})" if about and "description" in about else ""
            faults.append(f"the input '{name}'{meaning} is required: add --input {name}=VALUE")
        values[name] = f"<{name}>" if value is None else value
        if required and given.get(name, "").strip() == "…":  # as `runner templates` prints it
            faults.append(f"the input '{name}' is still the placeholder '…'; write its real value there")
        if "\0" in values[name]:
            faults.append(f"the input '{name}' holds a NUL character, which no variable can")
        if len(values[name].encode(errors="replace")) > MAX_BYTES:
            faults.append(f"the input '{name}' is past the limit of {MAX_BYTES:,} bytes; give a file's path")
    if faults:
        raise Refused("\n".join(faults))
    return values
