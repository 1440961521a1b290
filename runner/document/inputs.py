"""A document's inputs, and the references to inputs and to variables."""

import re
from collections.abc import Callable, Mapping

from runner.model.codec import Json
from runner.model.errors import Refused
from runner.model.text import encode_lossy, suggestion

REFERENCE = re.compile(r"\$\{\{\s*inputs\.([^\s{}]+)\s*\}\}")
ENV_REFERENCE = re.compile(r"\$\{\{\s*env\.([^\s{}]+)\s*\}\}")
_MARKED_VARIABLE = re.compile("\0([^\0]*)\0")
# Linux starts no program with a longer variable.
MAX_BYTES = 128_000


def variable(name: str) -> str:
    return "INPUT_" + name.upper().replace("-", "_")


def fill(text: str, inputs: Mapping[str, str], escape: Callable[[str], str] = str) -> str:
    return REFERENCE.sub(lambda found: escape(inputs[found[1]]), text)


def mark_variables(text: str) -> str:
    """Each `${{ env.NAME }}` as NAME between NULs. No input can hold a NUL, so none can name a variable."""
    return ENV_REFERENCE.sub("\0\\1\0", text)


def fill_variables(marked: str, variables: Mapping[str, str]) -> str:
    """A variable that is not set gives no text, as in a shell."""
    return _MARKED_VARIABLE.sub(lambda found: variables.get(found[1], ""), marked)


def resolve_inputs(declared: Json, given: Mapping[str, str], required: bool) -> dict[str, str]:
    """A value for every input. Unless `required`, a missing one stands as its name in angle brackets."""
    errors = [
        f"there is no input '{name}'. {suggestion(name, declared)}" for name in given if name not in declared
    ]
    values = {}
    for name, about in declared.items():
        value = given.get(name, (about or {}).get("default"))
        if value is None and required:
            meaning = f" ({about['description']})" if about and "description" in about else ""
            errors.append(f"the input '{name}'{meaning} is required: add --input {name}=VALUE")
        values[name] = f"<{name}>" if value is None else value
        if required and given.get(name, "").strip() == "…":  # as `runner templates` prints it
            errors.append(f"the input '{name}' is still the placeholder '…'; write its real value there")
        if "\0" in values[name]:
            errors.append(f"the input '{name}' holds a NUL character, which no variable can")
        if len(encode_lossy(values[name])) > MAX_BYTES:
            errors.append(f"the input '{name}' is past the limit of {MAX_BYTES:,} bytes; give a file's path")
    if errors:
        raise Refused("\n".join(errors))
    return values
