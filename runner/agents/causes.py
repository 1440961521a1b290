"""Naming the cause in a maker's error, whose words differ from one maker and release to the next."""

import re

from runner.agents.protocol import AgentError
from runner.model.text import one_line

# A status counts only beside the word for it: a bare 401 could be a count of tokens, or a port.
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
    "cannot reach its server": r"connection (?:error|refused|failed)|unable to connect|fetch failed"
    r"|error sending request",
}


def failure(who: str, words: str) -> AgentError:
    found = (cause for cause, signs in _CAUSES.items() if re.search(signs, words, re.IGNORECASE))
    return AgentError(f"{who} {next(found, 'failed')}: {one_line(words, 600)}")


def unrestricted(why: str) -> AgentError:
    return AgentError(
        f"{why}. Set `unsandboxedFallback: true` to let it play all the same, held by the audit alone."
    )
