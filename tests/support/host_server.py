"""A loopback stand-in for the few routes of GitHub's and GitLab's APIs that the workflows call.

As a program, `host_server.py STATE COMMAND…` serves the state in that file while the command runs.
"""

import json
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

PORT_IN_NAMESPACE = 8080
PULL_REQUEST, PROJECT, TOKEN = 7, 1, "token-of-the-test"
WORKFLOW_USER = "github-actions[bot]"
# A name, with its id and its rights on each host.
USERS = {
    "maintainer": (1, "write", 30),
    "reader": (2, "read", 20),
    "stranger": (3, None, None),
    WORKFLOW_USER: (4, "write", None),
    "project_1_bot_ab12": (5, None, 40),
}


def new_state():
    """A comment is an author and a text."""
    return {"comments": [], "runs": [], "reruns": [], "may_write": True, "down": False}


def github_comment(number, author, text):
    user = {"login": author, "type": "Bot" if author.endswith("[bot]") else "User"}
    return {"id": number, "user": user, "body": text}


def _github(state, method, path, query, body):
    comments = state["comments"]
    if method != "GET" and not state["may_write"]:
        return 403, {}
    if (method, path) == ("GET", f"/issues/{PULL_REQUEST}/comments"):
        return 200, _page([github_comment(number, *each) for number, each in enumerate(comments)], query)
    if (method, path) == ("POST", f"/issues/{PULL_REQUEST}/comments"):
        comments.append([WORKFLOW_USER, body["body"]])
        return 201, {}
    if method == "PATCH" and (match := re.fullmatch(r"/issues/comments/(\d+)", path)):
        comments[int(match[1])][1] = body["body"]
        return 200, {}
    if (match := re.fullmatch(r"/collaborators/(.+)/permission", path)) and USERS[match[1]][1]:
        return 200, {"permission": USERS[match[1]][1]}
    if path == f"/pulls/{PULL_REQUEST}":
        return 200, {"head": {"sha": "abc123", "ref": "change"}}
    if path == "/actions/workflows/formation.yml/runs" and query["head_sha"] == ["abc123"]:
        return 200, {"workflow_runs": state["runs"]}
    if method == "POST" and (match := re.fullmatch(r"/actions/runs/(\d+)/rerun-failed-jobs", path)):
        state["reruns"].append(int(match[1]))
        return 201, {}
    return 404, {}


def _gitlab(state, path, query):
    if path == f"/merge_requests/{PULL_REQUEST}/notes":
        notes = [
            {"body": text, "system": False, "author": {"id": USERS[author][0], "username": author}}
            for author, text in state["comments"]
        ]
        return 200, _page(notes[::-1] if query["sort"] == ["desc"] else notes, query)
    for user, _, level in USERS.values():
        if path == f"/members/all/{user}" and level:
            return 200, {"state": "active", "access_level": level}
    return 404, {}


def _page(items, query):
    size, number = int(query["per_page"][0]), int(query["page"][0])
    return items[(number - 1) * size : number * size]


@contextmanager
def serving(state, port=0):
    """Gives the server's address."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            url = urlsplit(self.path)
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
            status, value = 404, {}
            if state["down"]:
                status = 502
            elif self.headers["Authorization"] != f"Bearer {TOKEN}":
                status = 401
            elif match := re.fullmatch(r"/repos/team/shop(/.+)", url.path):
                status, value = _github(state, self.command, match[1], parse_qs(url.query), body)
            elif match := re.fullmatch(rf"/projects/{PROJECT}(/.+)", url.path):
                status, value = _gitlab(state, match[1], parse_qs(url.query))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(value).encode())

        do_GET = do_POST = do_PATCH = answer

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


if __name__ == "__main__":
    file = Path(sys.argv[1])
    served = json.loads(file.read_text())
    with serving(served, PORT_IN_NAMESPACE):
        code = subprocess.call(sys.argv[2:])
    file.write_text(json.dumps(served))
    sys.exit(code)
