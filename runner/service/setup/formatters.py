"""Keeping the project's own formatter from refusing the files that `init` writes."""

import re

from runner.service.setup.project_files import ProjectFiles

_PLACES = ("package.json", ".pre-commit-config.yaml", "Makefile", "tox.ini", "pyproject.toml")


def yaml_header(files: ProjectFiles) -> str:
    """Comments that exempt a whole file. No one layout suits all settings of quotes, indent and width."""
    text = "\n".join(map(files.text, _PLACES))
    header = ""
    if "yamllint" in text or files.has(".yamllint*"):
        header += "# yamllint disable-file\n"
    # oxfmt, which Vite+ includes, follows Prettier's comment.
    if re.search(r"prettier|oxfmt|vite-plus", text) or files.has(
        ".prettierrc*", "prettier.config.*", ".oxfmtrc*"
    ):
        header += "# prettier-ignore\n---\n"
    return header
