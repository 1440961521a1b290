"""The manual's examples work, and its links and reference are current.

A YAML block's first line says what it is: `# example.yaml` is run, `# part of a KIND` is laid over a
valid document of that kind, `# not a document` is only parsed, and any other is validated.
"""

import re
import runpy
import textwrap

import pytest
from ruamel.yaml import YAML

from runner.service.runs.loader import load

from support.tools import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
BLOCKS = [
    pytest.param(textwrap.dedent(text), id=f"{page.parent.name}-{page.stem}-{number}")
    for page in PAGES
    for number, text in enumerate(re.findall(r"```yaml\n(.*?) *```", page.read_text("utf-8"), re.DOTALL), 1)
]


@pytest.mark.parametrize("text", BLOCKS)
def test_an_example(project, text):
    first_line = text.partition("\n")[0]
    if first_line == "# not a document":
        assert YAML(typ="safe").load(text)
    elif first_line == "# example.yaml":
        assert project.apply(text).ok
    else:
        if part := re.fullmatch("# part of a (pipeline|formation|court)", first_line):
            bases = {
                "pipeline": {"steps": ["true"]},
                "formation": project.formation(),
                "court": project.court(),
            }
            project.write("base.yaml", bases[part[1]])
            text += "\nextends: base.yaml\n"
        project.write("doc.yaml", text)
        assert not load(project.caller, "doc.yaml", need_inputs=False).warnings


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_key_reference_is_what_the_schemas_say():
    generated = runpy.run_path(str(ROOT / "docs" / "keys.py"))["page"]()
    assert (ROOT / "docs/reference/keys.md").read_text("utf-8") == generated, (
        "run: uv run python docs/keys.py"
    )
