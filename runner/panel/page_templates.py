"""Jinja for the pages. Everything is escaped, and no template marks anything as safe."""

import os
import time
from datetime import datetime
from functools import cache
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.responses import HTMLResponse

from runner.model import roster
from runner.model.codec import Json
from runner.model.duration import format_duration
from runner.model.text import counted, listing, printable
from runner.panel import diffs, findings, review
from runner.service.runs.ask import describe_changes

_NOTHING = "–"
_TONES = {
    "busy": ("running", "awaiting_approval", "hold", "should_fix", "untested", "vacuous"),
    "good": ("proven",),
    "bad": (
        *("failed", "fail", "error", "vetoed", "rejected", "interrupted", "partial", "broken", "damaged"),
        *("upheld", "partly", "open", "spent", "past the red line", "request_changes", "blocking"),
    ),
    "idle": ("idle", "skipped", "blocked", "off", "not begun", "not called", "not judged"),
}


def render(template: str, context: Json, status: int = 200) -> HTMLResponse:
    return HTMLResponse(printable(_environment().get_template(template).render(context)), status)


def _link(path: str, **query: object) -> str:
    given = {key: value for key, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given, errors='replace')}" if given else path


def _tone(status: str) -> str:
    return next((tone for tone, statuses in _TONES.items() if status in statuses), "calm")


def _tokens(count: int | None) -> str:
    if count is None:
        return _NOTHING
    if count < 1_000:
        return str(count)
    if count < 999_500:
        return f"{count / 1e3:.3g}k"
    return f"{count / 1e6:,.2f}".rstrip("0").rstrip(".") + "M"


def _share(part: float, whole: float) -> str:
    fraction = part / whole if whole else 0
    return f"{100 * min(max(fraction, 0), 1):.2f}%"


def _home_as_tilde(path: str) -> str:
    home = os.path.expanduser("~")
    return "~" + path.removeprefix(home) if path.startswith(home + os.sep) else path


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
    jinja.globals.update(link=_link, roster=roster, review=review)
    jinja.filters.update(
        tone=_tone,
        duration=lambda milliseconds: (
            _NOTHING if milliseconds is None else format_duration(milliseconds / 1000)
        ),
        tokens=_tokens,
        number=lambda count: _NOTHING if count is None else f"{count:,}",
        counted=counted,
        listing=listing,
        short_path=_home_as_tilde,
        in_reading_order=findings.in_reading_order,
        side_by_side=diffs.side_by_side,
        describe_changes=describe_changes,
        share=_share,
        clock=lambda seconds: time.strftime("%H:%M:%S", time.localtime(seconds)),
        date=lambda stamp: datetime.fromisoformat(stamp).astimezone().strftime("%Y-%m-%d %H:%M"),
        terminal=_terminal,
    )
    return jinja
