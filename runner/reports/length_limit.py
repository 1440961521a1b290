"""Cutting a report to the length that a host takes."""

_CUT = b"\n_The report is cut here. All of it is in `memorial.md`, in the run's folder._\n"


def fitted(markdown: bytes, room: int) -> bytes:
    """As many whole lines as fit in `room`, never ending inside a code block."""
    if len(markdown) <= room:
        return markdown
    length, kept, fence = 0, 0, b""
    for line in markdown.splitlines(keepends=True):
        if (length := length + len(line)) > room - len(_CUT):
            break
        ticks = line[: len(line) - len(line.lstrip(b"`"))]
        if not fence and len(ticks) >= 3:
            fence = ticks
        elif len(ticks) >= len(fence):
            fence = b""
        if not fence:
            kept = length
    return markdown[:kept] + _CUT if room >= len(_CUT) else b""
