"""The agent of recorded runs. Their documents cannot say where it is, so the environment does."""

import shlex

ACTOR = {"use": "command", "command": ["sh", "-c", 'eval exec "$ACTOR"']}


def cast(project):
    project.env["ACTOR"] = shlex.join(project.actor["command"])
    return project
