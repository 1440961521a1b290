"""The text of an XML report, as a strict parser accepts it."""

import codecs
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

_DECLARED = re.compile(rb"""\s*<\?xml[^>]*\bencoding\s*=\s*["']([\w.-]+)""")
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_CONTROL_REFERENCE = re.compile(r"&#(?:x0{0,4}(1?[0-9A-Fa-f])|0{0,4}([12]?[0-9]|3[01]));")
_LONGEST_REFERENCE = 10


def xml_encoding(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(200)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if declared := _DECLARED.match(start):
        name = declared[1].decode()
        try:
            # Some tools declare UTF-16 and write UTF-8.
            if b"<?xml".decode(name, "replace") == "<?xml":
                return name
        except (LookupError, ValueError):
            pass
    return "utf-8-sig"


def without_control_characters(pieces: Iterable[str]) -> Iterator[str]:
    """XML forbids them, but runners copy them from names and output. They are spelled as pytest does."""
    rest = ""
    for piece in pieces:
        text, rest = rest + piece, ""
        cut = text.rfind("&", -_LONGEST_REFERENCE)
        if cut >= 0:
            text, rest = text[:cut], text[cut:]
        yield _spelled_out(text)
    yield _spelled_out(rest)


def _spelled_out(text: str) -> str:
    text = _FORBIDDEN.sub(lambda found: f"#x{ord(found[0]):02X}", text)
    return _CONTROL_REFERENCE.sub(_reference, text)


def _reference(found: re.Match[str]) -> str:
    number = int(found[1], 16) if found[1] else int(found[2])
    return found[0] if chr(number) in "\t\n\r" else f"#x{number:02X}"
