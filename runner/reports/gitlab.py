"""GitLab CI: collapsible sections in a job's log."""

from runner.model.text import one_line, printable


def section(name: str, title: str, body: str, began: float, ended: float, collapsed: bool) -> str:
    """A marker needs a carriage return and an escape, and `printable` leaves neither in the text."""
    option = "[collapsed=true]" if collapsed else ""
    return (
        f"\x1b[0Ksection_start:{began:.0f}:{name}{option}\r\x1b[0K{one_line(title, 2000)}\n"
        f"{printable(body)}"
        f"\x1b[0Ksection_end:{ended:.0f}:{name}\r\x1b[0K\n"
    )
