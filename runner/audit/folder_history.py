"""What a run did to folders. No rule judges that, but `undo` takes it back."""

import os
import stat
from collections.abc import Callable, Mapping

from msgspec import Struct

FolderModes = dict[str, int]


def modes_of(folders: Mapping[str, os.stat_result]) -> FolderModes:
    return {name: stat.S_IMODE(info.st_mode) for name, info in folders.items()}


class FolderHistory(Struct):
    first: FolderModes  # when the run began
    last: FolderModes  # at its last scan
    before: dict[str, int | None] = {}  # those that it changed; None for a new one

    def differing(self, now: FolderModes) -> set[str]:
        return {name for name, _ in self.last.items() ^ now.items()}

    def update(self, now: FolderModes, made_by_run: Callable[[str], bool]) -> None:
        for name in self.differing(now):
            if made_by_run(name):
                self.before.setdefault(name, self.last.get(name))
            else:
                self.before.pop(name, None)
        self.last = now

    def standing_changes(self) -> dict[str, int | None]:
        """Each folder that is not as it was before the run changed it, with the mode that it had."""
        return {name: mode for name, mode in self.before.items() if self.last.get(name) != mode}
