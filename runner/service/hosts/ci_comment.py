"""What a workflow says about the run that its gate job uploaded.

The change's code could have written these files, so they are only ever read as text.
"""

import json
from pathlib import Path

from runner.service.hosts.approvals import APPROVE_COMMAND, approved_digest
from runner.service.hosts.github_pulls import PullRequest
from runner.service.setup.project_files import table


def report(runs: Path, limit: int) -> bytes:
    path = _file_of_last_run(runs, "memorial.md")
    if path is None:
        return b"The job gave no verdict. Its log says why.\n"
    with path.open("rb") as file:
        return file.read(limit)


def heading(runs: Path, request: PullRequest, job_result: str) -> str:
    """The job's result comes first, since that decides the merge, whatever the report says."""
    outcome = "passed" if job_result == "success" else "did not pass"
    text = f"The [gate job]({request.run_address}) **{outcome}** for {request.commit}."
    if digest := held_digest(runs):
        text += (
            " To approve the findings below, a reviewer with write access comments:"
            f"\n\n```\n{APPROVE_COMMAND} {digest}\n```"
        )
    return text


def held_digest(runs: Path) -> str | None:
    path = _file_of_last_run(runs, "gate.json")
    if path is None:
        return None
    try:
        gate = table(json.loads(path.read_bytes()))
    except (ValueError, RecursionError):
        return None
    if gate.get("verdict") != "HOLD":
        return None
    return approved_digest(f"{APPROVE_COMMAND} {table(gate, 'hold').get('digest')}")


def _file_of_last_run(runs: Path, name: str) -> Path | None:
    paths = (path for path in runs.glob(f"*/{name}") if path.is_file() and not path.is_symlink())
    return max(paths, default=None)
