"""Filling in the templates of documents and workflows."""

import io
import shlex
import sys
from typing import Any

import jinja2
from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import LiteralScalarString, walk_tree


def render(template: str, **facts: Any) -> str:
    # Other brackets than usual, since workflows and documents are full of ${{ }}.
    jinja = jinja2.Environment(
        loader=jinja2.PackageLoader("runner.service.setup"),
        undefined=jinja2.StrictUndefined,
        variable_start_string="<<",
        variable_end_string=">>",
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    jinja.filters.update(inline=_inline, shell=shlex.quote)
    jinja.globals.update(keys=_block)
    return jinja.get_template(f"{template}.yaml.j2").render(facts)


def _inline(value: Any) -> str:
    """`value` as YAML on one line."""
    # In a list, since a scalar on its own would be followed by the marker of a document's end.
    return _dump([value], flow=True)[1:-1]


def _block(**keys: Any) -> str:
    """Top-level keys of a document."""
    walk_tree(keys, map={"\n": LiteralScalarString})
    return _dump(keys, flow=False)


def _dump(value: Any, flow: bool) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.default_flow_style = flow
    yaml.width = sys.maxsize
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(value, text)
    return text.getvalue().strip()
