"""Changes as a unified diff that `git apply` reads."""

import os
import stat
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping

from msgspec import Struct, field

from runner.audit.changes import Difference, digest_of, is_file_or_link, mode_of
from runner.audit.hunks import hunks
from runner.audit.originals import NotKept, Originals
from runner.git.command import Stopped
from runner.model.codec import Mask
from runner.model.globs import is_git_metadata
from runner.model.text import decode_lossless, encode_lossless

_LARGEST_SHOWN = 16 << 20
_MASKED = b"# A secret in this file is shown as ***, so the patch does not reproduce the file\n"


def shown_content(version: str | None, originals: Originals) -> bytes:
    """Raises NotKept for a file that a patch does not show."""
    if version is None:
        return b""
    if not is_file_or_link(version):
        raise NotKept("it is not a regular file")
    if originals.size(digest_of(version)) > _LARGEST_SHOWN:
        raise NotKept(f"it is larger than {_LARGEST_SHOWN >> 20} MiB")
    content = b"".join(originals.read(digest_of(version)))
    if b"\0" in content:
        raise NotKept("it is a binary file")
    return content


class PatchWriter(Struct):
    originals: Originals
    environ: Mapping[str, str]
    mask: Mask | None = None
    withheld: Collection[str] = ()  # files whose content is not shown
    why_withheld: str = ""
    stop: threading.Event = field(default_factory=threading.Event)  # another thread sets it to raise Stopped
    masked: list[str] = []  # the files whose patch masking has altered so far

    def patches(self, changes: Iterable[Difference]) -> Iterator[bytes]:
        """One for each file."""
        for name, before, after in changes:
            if self.stop.is_set():
                raise Stopped
            if is_git_metadata(name):  # no patch can hold these, and git's configuration may hold a token
                yield encode_lossless(
                    f"# {_quoted(self._masked(name))} {_describe_git_file(before, after)}\n"
                )
            elif before and after and stat.S_IFMT(mode_of(before)) != stat.S_IFMT(mode_of(after)):
                yield self._patch(name, before, None)
                yield self._patch(name, None, after)
            else:
                yield self._patch(name, before, after)

    def _patch(self, name: str, before: str | None, after: str | None) -> bytes:
        shown_name = self._masked(name)
        old_name, new_name = _quoted(f"a/{shown_name}"), _quoted(f"b/{shown_name}")
        patch = encode_lossless(f"diff --git {old_name} {new_name}\n{_mode_lines(before, after)}")
        is_altered = shown_name != name
        if not (before and after and digest_of(before) == digest_of(after)):
            old_name = old_name if before else "/dev/null"
            new_name = new_name if after else "/dev/null"
            try:
                body, has_secret = self._hunks(name, before, after)
            except NotKept as why:
                # In these words, `git apply` refuses the patch instead of making an empty file.
                patch += encode_lossless(
                    f"Binary files {old_name} and {new_name} differ\n# Not shown: {why}\n"
                )
            else:
                is_altered |= has_secret
                if body:
                    patch += encode_lossless(f"--- {old_name}\n+++ {new_name}\n") + body
        if is_altered:
            self.masked.append(shown_name)
            patch += _MASKED
        return patch

    def _hunks(self, name: str, before: str | None, after: str | None) -> tuple[bytes, bool]:
        """The hunks, and whether masking altered them.

        Whole files are masked, because the signs and gaps of a diff would hide a secret of several lines.
        """
        if name in self.withheld:
            raise NotKept(self.why_withheld)
        old, new = shown_content(before, self.originals), shown_content(after, self.originals)
        exact = hunks(old, new, self.environ, self.stop)
        masked_old, masked_new = (encode_lossless(self._masked(decode_lossless(each))) for each in (old, new))
        if (masked_old, masked_new) == (old, new):
            return exact, False
        masked = hunks(masked_old, masked_new, self.environ, self.stop)
        return masked, masked != exact

    def _masked(self, text: str) -> str:
        return self.mask(text) if self.mask else text


def _describe_git_file(before: str | None, after: str | None) -> str:
    if before is None:
        return "was added"
    if after is None:
        return "was removed"
    if mode_of(after) == 0:  # HEAD
        return f"moved from {digest_of(before) or 'no commit'} to {digest_of(after) or 'no commit'}"
    return "was changed"


def _mode_lines(before: str | None, after: str | None) -> str:
    if before is None:
        return f"new file mode {_git_mode(after or '')}\n"
    if after is None:
        return f"deleted file mode {_git_mode(before)}\n"
    if _git_mode(before) != _git_mode(after):
        return f"old mode {_git_mode(before)}\nnew mode {_git_mode(after)}\n"
    if digest_of(before) == digest_of(after):  # git knows only whether a file can be run
        return f"# Its mode went from {mode_of(before):o} to {mode_of(after):o}\n"
    return ""


def _git_mode(version: str) -> str:
    mode = mode_of(version)
    if stat.S_ISLNK(mode):
        return "120000"
    return "100755" if mode & stat.S_IXUSR else "100644"


def _quoted(name: str) -> str:
    """As git writes a name with unusual characters."""
    escaped = "".join(map(_escaped, name))
    return name if escaped == name and " " not in name else f'"{escaped}"'


def _escaped(character: str) -> str:
    if character.isprintable() and character not in '"\\':
        return character
    return "".join(f"\\{byte:03o}" for byte in os.fsencode(character))
