"""The variables of a document's `envFile`."""

import io
from collections.abc import Sequence
from pathlib import Path

from dotenv.parser import parse_stream

from runner.document.sources import Source, Sources, Unreadable
from runner.git.blobs import is_in_checkout
from runner.git.command import GitError
from runner.git.queries import resolve_commit
from runner.model.errors import InvalidDocument, Place, Problem


def read_env_files(
    names: Sequence[str], workspace: Path, sources: Sources, base: str | None
) -> dict[str, str]:
    """A later file wins. Where a change is judged, a file in its checkout is read from a trusted commit."""
    variables: dict[str, str] = {}
    for name in names:
        commit = None
        if (sources.commit or base) and is_in_checkout(workspace / name, workspace):
            commit = sources.commit or _base_commit(str(base), workspace, sources)
        try:
            source = Sources(workspace, sources.environ, commit).read_path(name)
        except Unreadable as error:
            if commit is None:
                raise
            raise Unreadable(
                f"{error}. The change under review must not set its own gate's variables, so commit the "
                "file there first, or keep it outside the repository."
            ) from None
        variables |= _parse(source)
    return variables


def _base_commit(base: str, workspace: Path, sources: Sources) -> str:
    try:
        commit = resolve_commit(base, workspace, sources.environ)
    except GitError as error:
        raise Unreadable(f"`envFile` is read from the base: {error}") from None
    if commit is None:
        raise Unreadable(f"`envFile` is read from the base, but '{base}' names no commit here")
    return commit


def _parse(source: Source) -> dict[str, str]:
    variables = {}
    for binding in parse_stream(io.StringIO(source.text)):
        text = binding.original.string
        if binding.error or "\0" in text or (binding.key and binding.value is None):
            empty_lines = text[: len(text) - len(text.lstrip())].count("\n")
            # Without the line's text, which may be a secret.
            place = Place(source.name, binding.original.line + empty_lines)
            raise InvalidDocument([Problem(place, "expected NAME=value. Is a quote missing?")])
        if binding.key and binding.value is not None:
            variables[binding.key] = binding.value
    return variables
