"""Short ways to run a pipeline and to look at what it left."""

import psutil

from support.project import wait_until

TERMINALS = ("pty", "process")
# As a command the runner adopts orphans; as a library it must find them by their marker.
HOSTS = ("library", "command")
HANG = "touch ready; sleep 600"


def receipt(project, host, document):
    if host == "library":
        return project.apply(document).data
    project.write("doc.yaml", document)
    return project.json("apply", "doc.yaml", code=None)


def one_step(project, step, **keys):
    return project.apply({"steps": [step]} | keys).data["steps"][0]


def statuses(result):
    return [step["status"] for step in result.data["steps"]]


def start_until_ready(project, document, **options):
    """The command's process, once a step has made the file `ready`."""
    project.write("doc.yaml", document)
    process = project.start("apply", "doc.yaml", **options)
    wait_until(lambda: project.exists("ready") or process.poll() is not None)
    assert project.exists("ready")
    return process


def alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def contents(folder):
    """Every file, except the notes on which documents are valid."""
    files = [path for path in folder.rglob("*") if path.is_file() and path.parent.name != "checked"]
    return {path.relative_to(folder): path.read_bytes() for path in files}
