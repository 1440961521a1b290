"""Recognising the configuration of another tool, given to the runner by mistake."""

from runner.document.tree import Item

# Keys that together mark a tool's file. No document of ours has them.
_TOP_LEVEL_KEYS = (
    ({"jobs", "on"}, "a GitHub Actions workflow"),
    ({"runs", "name"}, "a GitHub action"),
    ({"jobs", "version"}, "a CircleCI configuration"),
    ({"tasks"}, "a Taskfile"),
    ({"repos"}, "a pre-commit configuration"),
    ({"pipelines"}, "a Bitbucket Pipelines file"),
    ({"pool"}, "an Azure Pipelines file"),
    ({"trigger"}, "an Azure Pipelines file"),
    ({"language"}, "a Travis CI file"),
    ({"include"}, "a GitLab CI file"),
)
_OUR_MAPPINGS = ("env", "inputs", "agents", "agent", "offices")


def other_tool(root: Item) -> str | None:
    """What the file seems to be, if it is not meant for the runner."""
    entries = {key: item for key, item in root.entries.items() if not key.startswith("x-")}
    if "extends" in entries or "kind" in entries:
        return None
    if any("script" in job.entries for key, job in entries.items() if key not in _OUR_MAPPINGS):
        return "a GitLab CI file"
    if {"steps", "stages", "edict"} & entries.keys() and not {"pool", "trigger", "include"} & entries.keys():
        return None  # more likely one of ours with a wrong key, which the schema will name
    if "services" in entries and "language" not in entries:
        return "a Docker Compose file"
    return next((tool for keys, tool in _TOP_LEVEL_KEYS if keys <= entries.keys()), None)
