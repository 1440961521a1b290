"""Recognising the shell of a coding agent, where nothing may be approved.

This stops an agent that follows a report. It does not stop one that removes the mark.
"""

from collections.abc import Mapping

ASK_THE_PERSON = (
    "Only a person can decide this. Show them the report, and ask them to approve or reject the run"
)

# The variables that each program sets for the commands that it runs.
_MARKS = {
    "Claude Code": ("CLAUDECODE",),
    "Codex": ("CODEX_THREAD_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"),
    "Gemini CLI": ("GEMINI_CLI",),
}


def coding_agent(environ: Mapping[str, str]) -> str | None:
    """The name of the one whose shell this is."""
    return next((name for name, marks in _MARKS.items() if any(map(environ.get, marks))), None)
