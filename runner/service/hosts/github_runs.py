"""The runs of the gate's workflow for a pull request: repeating a result, and running one again."""

import time
from urllib.parse import quote

from runner.model.codec import Json
from runner.service.hosts.approvals import approved_digest, refusal
from runner.service.hosts.github_pulls import PullRequest
from runner.service.hosts.host_api import HostError

# A run goes on for a moment after it has posted the report that is being answered.
WAITS_FOR_A_RUN = (10.0,) * 12


def earlier_result(request: PullRequest, workflow: str) -> str | None:
    """How the job `gate` ended in the run before this one, for the same commit and base."""
    runs = _runs(request, workflow, request.commit)
    this = next((run for run in runs if str(run["id"]) == request.run_id), None)
    if this is None:
        return None
    # The workflow puts the pull request and its base into the title.
    earlier = [
        run for run in runs if run["id"] < this["id"] and run["display_title"] == this["display_title"]
    ]
    if not earlier:
        return None
    jobs = request.api.call("GET", f"/actions/runs/{earlier[-1]['id']}/jobs?per_page=100")["jobs"]
    result = next((job["conclusion"] for job in jobs if job["name"] == "gate"), None)
    return result if result in ("success", "failure") else None


def act_on_approval(request: PullRequest, workflow: str, policy: str) -> str:
    """Runs the gate again if the comment that started this job calls for it. Returns the reply."""
    comment = request.starting_comment
    if why := refusal(request, comment, policy):
        return f"That comment approves nothing: {why}."
    if request.details["state"] != "open":
        return "That approval came too late: the pull request is closed."
    run = _finished_run(request, workflow)
    if run is None:
        return (
            "That approval came before the gate had judged this commit. "
            "If the gate still ends with HOLD, write the comment again."
        )
    if run["conclusion"] == "success":
        return "The gate has passed already."
    if (digest := request.reported_digest()) and digest != approved_digest(comment.text):
        return f"That approval is for other findings. Those in the present report have the digest `{digest}`."
    try:
        request.api.call("POST", f"/actions/runs/{run['id']}/rerun-failed-jobs", {})
    except HostError as error:  # such as for a run that is over 30 days old
        return (
            f"The approval counts, but the gate could not be started again: {error}. "
            "Push a commit, or close and reopen the pull request."
        )
    return f"The gate runs again: {run['html_url']}"


def _finished_run(request: PullRequest, workflow: str) -> Json | None:
    """The newest run for the present commit, if it ends soon."""
    for seconds in (0, *WAITS_FOR_A_RUN):
        time.sleep(seconds)
        runs = _runs(request, workflow, request.details["head"]["sha"])
        if runs and runs[-1]["status"] == "completed":
            return runs[-1]
    return None


def _runs(request: PullRequest, workflow: str, commit: str) -> list[Json]:
    """The oldest first."""
    query = f"event=pull_request&head_sha={commit}&branch={quote(request.details['head']['ref'], safe='')}"
    runs = request.api.call("GET", f"/actions/workflows/{quote(workflow)}/runs?{query}")["workflow_runs"]
    return sorted(runs, key=lambda run: run["id"])
