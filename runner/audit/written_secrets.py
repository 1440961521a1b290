"""Where secrets stand in the files that a run changed.

`runner diff` may be called without the secret in its environment, and a resume may have a new value for
it. So the run notes the place, and the value is read from the copy of the file when it is needed.
"""

import contextlib
from collections.abc import Callable, Iterable

from runner.audit.changes import Difference
from runner.audit.ledger import Ledger
from runner.audit.originals import NotKept, Originals
from runner.audit.patch import shown_content
from runner.model.text import decode_lossless

FindSecrets = Callable[[str], list[tuple[int, int]]]  # the start and end of each in a text
_FILE = "secrets.json"


class WrittenSecrets:
    def __init__(self, ledger: Ledger, originals: Originals) -> None:
        self._ledger, self._originals = ledger, originals
        recorded = ledger.read_optional(_FILE)
        self.variables: list[str] = recorded.get("variables", [])  # those that held secrets during the run
        self._in_files: dict[str, list[tuple[int, int]]] = recorded.get("files", {})  # by version
        self._in_names: dict[str, list[tuple[int, int]]] = recorded.get("names", {})

    def note_variables(self, variables: Iterable[str]) -> None:
        if new := sorted(set(variables).difference(self.variables)):
            self.variables += new
            self._save()

    def note(self, changes: Iterable[Difference], find: FindSecrets) -> None:
        """The old side counts too, since a patch shows lines of it."""
        found = {}
        in_names = {}
        for name, before, after in changes:
            if places := find(name):
                in_names[name] = places
            for version in filter(None, (before, after)):
                with contextlib.suppress(NotKept):
                    places = find(decode_lossless(shown_content(version, self._originals)))
                    if places:
                        found[version] = places
        if found or in_names:
            self._in_files |= found
            self._in_names |= in_names
            self._save()

    def values(self) -> set[str]:
        values = {name[start:end] for name, places in self._in_names.items() for start, end in places}
        for version, places in self._in_files.items():
            with contextlib.suppress(NotKept):
                text = decode_lossless(shown_content(version, self._originals))
                values.update(text[start:end] for start, end in places)
        return values

    def _save(self) -> None:
        content = {"variables": self.variables, "files": self._in_files, "names": self._in_names}
        self._ledger.write(_FILE, content)
