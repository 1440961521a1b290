"""Naming the cause of a provider's error. Its wording differs between providers and releases."""

import re

from runner.agents.protocol import AgentError
from runner.model.text import printable

# A status counts only after a word such as "status": a bare 401 could be a number of tokens, or a port.
_STATUS = r"(?:status|status_code|error|code)\W{0,3}"
_CAUSES = {
    "was given a context that is too long": (
        r"prompt is too long|context.(?:window|length|size)|token count.{0,40}exceeds"
    ),
    "has run out of credit or quota": r"credit balance|insufficient.quota|quota exceeded|billing_error",
    "is rate-limited": rf"{_STATUS}429\b|rate.?limit|too many requests|usage limit|hit your limit",
    "is not logged in, or its key was refused": (
        rf"{_STATUS}401\b|not logged in|unauthorized|authentication|api.key (?:is )?(?:missing|not valid)"
    ),
    "is overloaded": rf"{_STATUS}529\b|overloaded",
    "cannot reach its server": r"connection (?:error|refused|failed)|unable to connect|fetch failed"
    r"|error sending request",
}


def agent_error(name: str, message: str) -> AgentError:
    """The message stays whole. The engine shortens it after masking, so that no secret is cut in two."""
    causes = (cause for cause, pattern in _CAUSES.items() if re.search(pattern, message, re.IGNORECASE))
    return AgentError(f"{name} {next(causes, 'failed')}: {printable(' '.join(message.split()))}")


def cannot_restrict(why: str) -> AgentError:
    return AgentError(
        f"{why}. Set `unsandboxedFallback: true` to run it anyway, with only the audit to check its writes."
    )
