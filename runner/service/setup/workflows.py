"""The CI workflows that `init --ci` writes."""

import json
import os
import posixpath
import re
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from msgspec import Struct
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from runner.git.queries import top_of
from runner.model.codec import Json
from runner.model.errors import Refused
from runner.model.text import listing, one_line
from runner.service.caller import Caller
from runner.service.setup.ci_tools import ci_tools
from runner.service.setup.detected_policy import Policy
from runner.service.setup.project_files import ProjectFiles, table
from runner.service.setup.scaffold_templates import render

# All that the jobs with a write token install beside the runner. setuptools builds it.
PINNED_PACKAGES = (
    *("click==8.5.1", "msgspec==0.23.0", "pathspec==1.1.1", "ruamel-yaml==0.19.1"),
    "setuptools==84.2.1",
)
_GITLAB_FILE = ".gitlab-ci.yml"
_GITLAB_INCLUDE = ".gitlab/formation.yml"
_MOST_GITLAB_JOBS = 50
_BRANCH_ONLY = re.compile(r"CI_COMMIT_BRANCH|CI_PIPELINE_SOURCE|'only'|'except'")


class Workflow(Struct, frozen=True):
    files: dict[Path, str]
    notes: list[str]


def workflow_path(directory: Path, host: str) -> Path:
    top = top_of(directory)
    if host == "github":
        return top / ".github" / "workflows" / "formation.yml"
    if os.path.lexists(top / _GITLAB_FILE):
        return top / _GITLAB_INCLUDE
    return top / _GITLAB_FILE


def workflow(caller: Caller, host: str, document: str, policy: Policy, split: bool) -> Workflow:
    top, path = top_of(caller.directory), workflow_path(caller.directory, host)
    repository = ProjectFiles.read(top, caller.environ)
    folder, source = caller.directory.relative_to(top).as_posix(), _source(caller)
    facts = {
        "document": document,
        "policy_path": posixpath.normpath(posixpath.join(folder, document)),
        "source": source or "",
        "pinned": PINNED_PACKAGES,
        "folder": folder,
        "split": split,
        "tools": ci_tools(repository, folder, policy.toolchains),
    }
    notes = []
    if host == "github":
        notes.append(
            "A pull request can edit the workflow that judges it. Name owners for .github/ in CODEOWNERS, "
            'and turn on "Require review from Code Owners".'
        )
        files = {
            path: render("github", **facts),
            path.with_name("formation-approval.yml"): render("github-approval", **facts),
        }
    else:
        existing = _read_gitlab_file(repository)
        if path != top / _GITLAB_FILE:
            notes += _gitlab_notes(existing)
        notes.append(
            "To approve a HOLD from a merge request, set the masked CI/CD variable FORMATION_GITLAB_TOKEN "
            "to a token with the scope read_api: a project access token, or on GitLab.com's free plan a "
            "personal one, of an account that is a Reporter of this project only."
        )
        text = render(
            "gitlab",
            **facts,
            parts=min(len(policy.verifiers("HEAD")), _MOST_GITLAB_JOBS),
            stage=_gitlab_stage(existing),
            own_workflow="rules" not in table(existing, "workflow"),
        )
        files = {path: text}
    if source is None:
        notes.append(
            f"In {listing([each.name for each in files])}, set FORMATION_RUNNER to where pip can fetch "
            "formation-runner: git+https://HOST/PATH@COMMIT, or a wheel's address. "
            "The job fails until you do."
        )
    return Workflow(files, notes)


def _read_gitlab_file(repository: ProjectFiles) -> Json:
    yaml = YAML()  # the round-trip loader, which accepts GitLab's own tags such as !reference
    yaml.allow_duplicate_keys = True
    try:
        documents = list(yaml.load_all(repository.text(_GITLAB_FILE)))
    except YAMLError as error:
        raise Refused(f"cannot read {_GITLAB_FILE}: {one_line(str(error))}") from None
    # A first document, if there are two, only declares inputs.
    return table(documents[-1]) if documents else {}


def _gitlab_stage(existing: Json) -> str:
    """A job must name a stage that the file declares."""
    stages = existing.get("stages")
    if not isinstance(stages, list) or "test" in stages:
        return "test"
    return next((stage for stage in stages if isinstance(stage, str) and stage[:1] != "."), "test")


def _gitlab_notes(existing: Json) -> list[str]:
    notes = [f"Add this to {_GITLAB_FILE}: include: [{{local: {_GITLAB_INCLUDE}}}]"]
    if "rules" in table(existing, "workflow"):
        notes.append(
            f"{_GITLAB_FILE} has its own workflow rules. They must start a pipeline for merge_request_event, "
            "or the gate never runs."
        )
    doubtful = []
    for name in existing:
        job = table(existing, name)
        conditions = str({key: job[key] for key in ("rules", "only", "except") if key in job})
        if name != "workflow" and _BRANCH_ONLY.search(conditions) and "merge_request" not in conditions:
            doubtful.append(str(name))
    if doubtful:
        notes.append(
            f"These jobs may not run in a merge request's pipeline: {listing(doubtful)}. "
            "Add a rule for merge_request_event to those that must pass before a merge."
        )
    return notes


def _source(caller: Caller) -> str | None:
    """It is written into the workflow, since a fork's job gets none of the project's variables."""
    given = caller.environ.get("FORMATION_RUNNER")
    if given and re.match(r"(\w+\+)?https?://[^/]*@", given):
        raise Refused("FORMATION_RUNNER holds a login, which must not be written into a workflow. Unset it")
    return given or _installed_from()


def _installed_from() -> str | None:
    """The address that this copy came from (PEP 610), if a CI machine could fetch it too."""
    with suppress(metadata.PackageNotFoundError):
        origin = json.loads(metadata.distribution("formation-runner").read_text("direct_url.json") or "{}")
        if re.fullmatch(r"https://[^@]+", url := origin.get("url", "")):  # with @, it needs a login
            if vcs := origin.get("vcs_info"):
                return f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
            return str(url)
    return None
