"""The real `gh` or `glab`, with a bare repository as the remote and a loopback server as its host.

The programs come from .tools/ alone, and run in a network namespace that has only loopback.
"""

import json
import shlex
import sys

from support import pull_request_server
from support.makers import has_namespaces
from support.pull_request_server import TOKEN
from support.tools import TOOLS, unavailable

HOSTS = {"gh": "github.localhost", "glab": "gitlab.localhost"}
_NO_REPORTING = {
    "GH_TELEMETRY": "false",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GLAB_SEND_TELEMETRY": "false",
    "GLAB_CHECK_UPDATE": "false",
    "DO_NOT_TRACK": "1",
}


class Host:
    def __init__(self, project, name, folder="host-bin"):
        """The program is put into `folder`, and that on the PATH."""
        program = TOOLS / "hosts/bin" / name
        if not (program.exists() and has_namespaces()):
            unavailable(f"{name} is not in .tools/, or `unshare -rn` fails here")
        self._project, self._name, self._state = project, name, project.root / "host.json"
        self._state.write_text(json.dumps({"requests": [], "hosts": []}))
        command = [
            "unshare",
            "-rn",
            sys.executable,
            "-SP",
            pull_request_server.__file__,
            self._state,
            program,
        ]
        wrapper = project.root / folder / name
        wrapper.parent.mkdir(exist_ok=True)
        wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
        wrapper.chmod(0o755)
        project.env |= _NO_REPORTING | {"PATH": f"{wrapper.parent}:{project.env['PATH']}"}
        project.shell(
            f"git init -q --bare ../origin.git; git remote add origin http://{HOSTS[name]}/team/shop.git; "
            'git config remote.origin.pushurl "$TEST_ROOT/origin.git"; git push -q origin HEAD'
        )
        self.log_in(TOKEN)

    def log_in(self, token):
        if self._name == "gh":
            self._project.env |= {"GH_TOKEN": token, "GH_HOST": HOSTS["gh"]}
            return
        path = self._project.root / "user/.config/glab-cli/config.yml"
        path.parent.mkdir(parents=True, exist_ok=True)
        hosts = {HOSTS["glab"]: {"token": token, "api_protocol": "http", "git_protocol": "http"}}
        path.write_text(json.dumps({"check_update": False, "telemetry": False, "hosts": hosts}))
        path.chmod(0o600)

    @property
    def requests(self):
        state = json.loads(self._state.read_text())
        assert all(each.endswith(HOSTS[self._name]) for each in state["hosts"]), state["hosts"]
        return state["requests"]

    def pushed(self):
        """The commit of each of the remote's refs."""
        listed = self._project.shell(
            "git -C ../origin.git for-each-ref --format='%(refname:short) %(objectname)'"
        )
        return dict(line.split() for line in listed.splitlines())
