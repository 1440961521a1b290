"""Jinja for the pages. Everything is escaped, and no template marks anything as safe."""

import time
from datetime import datetime
from functools import cache
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.responses import HTMLResponse

from runner.model import roster
from runner.model.codec import Json
from runner.model.duration import format_duration
from runner.model.text import counted, printable

_NOTHING = "–"
_TONES = {
    **dict.fromkeys(("running", "awaiting_approval"), "busy"),
    **dict.fromkeys(("failed", "fail", "vetoed", "rejected", "interrupted", "partial", "broken"), "bad"),
    **dict.fromkeys(("upheld", "partly", "open"), "bad"),
    **dict.fromkeys(("idle", "skipped", "blocked", "off", "not begun", "not called", "not judged"), "idle"),
}


def render(template: str, context: Json, status: int = 200) -> HTMLResponse:
    return HTMLResponse(printable(_environment().get_template(template).render(context)), status)


def _link(path: str, **query: object) -> str:
    return f"{path}?{urlencode({key: value for key, value in query.items() if value is not None})}"


def _tokens(count: int | None) -> str:
    if count is None or count < 1_000:
        return _NOTHING if count is None else str(count)
    return f"{count / 1e3:.3g}k" if count < 999_500 else f"{count / 1e6:,.2f}".rstrip("0").rstrip(".") + "M"


def _terminal(text: str) -> str:
    """Of a line that was redrawn, as a progress bar is, only its last state."""
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))


@cache
def _environment() -> Environment:
    jinja = Environment(
        loader=PackageLoader("runner.panel"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    jinja.globals.update(link=_link, roster=roster)
    jinja.filters.update(
        tone=lambda status: _TONES.get(status, "calm"),
        duration=lambda milliseconds: (
            _NOTHING if milliseconds is None else format_duration(milliseconds / 1000)
        ),
        tokens=_tokens,
        number=lambda count: _NOTHING if count is None else f"{count:,}",
        counted=counted,
        share=lambda part, whole: f"{100 * min(max(part / whole, 0), 1) if whole else 0:.2f}%",
        clock=lambda seconds: time.strftime("%H:%M:%S", time.localtime(seconds)),
        date=lambda stamp: datetime.fromisoformat(stamp).astimezone().strftime("%Y-%m-%d %H:%M"),
        since=lambda stamp: 1000 * (time.time() - datetime.fromisoformat(stamp).timestamp()),
        terminal=_terminal,
    )
    return jinja
