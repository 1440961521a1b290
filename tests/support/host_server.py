"""A loopback stand-in for the few routes of GitHub's and GitLab's APIs that the workflows call.

As a program, `host_server.py STATE COMMAND…` serves the state in that file while the command runs.
"""

import base64
import json
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

PORT_IN_NAMESPACE = 8080
PULL_REQUEST, PROJECT, TOKEN = 7, 1, "token-of-the-test"
WORKFLOW_USER = "github-actions[bot]"
AUTHOR = "author"  # of the pull request
# A name, with its id and its rights on each host.
USERS = {
    "maintainer": (1, "write", 30),
    "reader": (2, "read", 20),
    "stranger": (3, None, None),
    WORKFLOW_USER: (4, "write", None),
    "release-helper": (5, "write", 40),  # a bot, or a service account
    AUTHOR: (6, "admin", 50),
}
BOTS = (WORKFLOW_USER, "release-helper")
TITLE = f"Gate for #{PULL_REQUEST} into main"


def new_state():
    """A comment is an author, a text, and any of "edited", "reacted to" and "through an app".

    `files` are the base's. Each of `failures` is the status, headers and message of the next answer.
    """
    lists = {name: [] for name in ("comments", "runs", "reruns", "failures")}
    return lists | {"files": {}, "state": "open", "may_write": True, "down": False}


def run(number, conclusion, **fields):
    """Its job `gate` ended as it did."""
    status = "completed" if conclusion else "in_progress"
    common = {"display_title": TITLE, "html_url": f"run {number}"}
    return {"id": number, "status": status, "conclusion": conclusion} | common | fields


def _times(changed):
    return {"created_at": "2026-05-04T10:00:00Z", "updated_at": f"2026-05-04T10:0{int(changed)}:00Z"}


def github_comment(number, author, text, *marks):
    user = {"id": USERS[author][0], "login": author, "type": "Bot" if author in BOTS else "User"}
    app = {"slug": "an-agent"} if "through an app" in marks else None
    comment = {"id": number, "user": user, "body": text, "performed_via_github_app": app}
    return comment | _times("edited" in marks)


def _file(state, path, query):
    text = state["files"].get(unquote(path))
    if text is None or query["ref"] != ["refs/heads/main"]:
        return 404, {}
    return 200, {"encoding": "base64", "content": base64.encodebytes(text.encode()).decode()}


def _github(state, method, path, query, body):
    comments = state["comments"]
    if method != "GET" and not state["may_write"]:
        return 403, {"message": "Resource not accessible by integration"}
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
        sides = {"head": {"sha": "abc123", "ref": "change"}, "base": {"ref": "main"}}
        return 200, sides | {"user": {"id": USERS[AUTHOR][0]}, "state": state["state"]}
    if match := re.fullmatch("/contents/(.+)", path):
        return _file(state, match[1], query)
    if path == "/actions/workflows/formation.yml/runs" and query["head_sha"] == ["abc123"]:
        return 200, {"workflow_runs": state["runs"][::-1]}
    for each in state["runs"]:
        if path == f"/actions/runs/{each['id']}/jobs":
            jobs = {"plan": "success", "gate": each["conclusion"]}
            return 200, {"jobs": [{"name": name, "conclusion": result} for name, result in jobs.items()]}
        if (method, path) == ("POST", f"/actions/runs/{each['id']}/rerun-failed-jobs"):
            if each.get("expired"):
                return 403, {"message": "The run is too old"}
            state["reruns"].append(each["id"])
            return 201, {}
    return 404, {}


def _gitlab_note(number, author, text, *marks):
    note = {
        "id": number,
        "body": text,
        "system": False,
        "author": {"id": USERS[author][0], "username": author},
    }
    return note | _times("edited" in marks or "reacted to" in marks)


def _gitlab(state, path, query, body):
    project, comments = f"/v4/projects/{PROJECT}", state["comments"]
    if path == f"{project}/merge_requests/{PULL_REQUEST}":
        return 200, {"author": {"id": USERS[AUTHOR][0]}, "target_branch": "main"}
    if path == f"{project}/merge_requests/{PULL_REQUEST}/notes":
        notes = [_gitlab_note(number, *each) for number, each in enumerate(comments)]
        return 200, _page(notes[::-1] if query["sort"] == ["desc"] else notes, query)
    if match := re.fullmatch(f"{project}/repository/files/([^/]+)", path):
        return _file(state, match[1], query)
    if path == "/graphql":
        marks = comments[int(body["variables"]["id"].removeprefix("gid://gitlab/Note/"))][2:]
        return 200, {"data": {"note": {"lastEditedBy": {"id": "another"} if "edited" in marks else None}}}
    for name, (user, _, level) in USERS.items():
        if path == f"/v4/users/{user}":
            return 200, {"bot": name in BOTS}
        if path == f"{project}/members/all/{user}" and level:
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
            status, headers, value = 404, {}, {}
            if state["down"]:
                status = 502
            elif state["failures"]:
                status, headers, value["message"] = state["failures"].pop(0)
            elif self.headers["Authorization"] != f"Bearer {TOKEN}":
                status = 401
            elif match := re.fullmatch(r"/repos/team/shop(/.+)", url.path):
                status, value = _github(state, self.command, match[1], parse_qs(url.query), body)
            elif match := re.fullmatch("/api(/.+)", url.path):
                status, value = _gitlab(state, match[1], parse_qs(url.query), body)
            self.send_response(status)
            for name, text in headers.items():
                self.send_header(name, text)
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
