"""A loopback stand-in for the routes of GitHub and GitLab that `gh` and `glab` call for a pull request.

`pull_request_server.py STATE COMMAND…` is for a new network namespace. It brings loopback up, and is the
command's proxy while that runs. So it sees every request, whichever host it is for, and notes that host.
"""

import fcntl
import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

TOKEN = "token-of-the-test"


def _open(state, head, base, title, text, is_draft):
    request = {"head": head, "base": base, "title": title, "text": text, "draft": is_draft, "comments": []}
    state["requests"].append(request | {"number": len(state["requests"]) + 1})
    return state["requests"][-1]


def _on_github(request):
    number = request["number"]
    return {
        "id": str(number),
        "number": number,
        "url": f"http://github.localhost/team/shop/pull/{number}",
        "state": "OPEN",
        "isDraft": request["draft"],
        "isCrossRepository": False,
        "headRefName": request["head"],
        "baseRefName": request["base"],
    }


def _github(state, query, variables):
    requests, given = state["requests"], variables.get("input", {})
    if "createPullRequest" in query:
        fields = (given[key] for key in ("headRefName", "baseRefName", "title", "body", "draft"))
        opened = _on_github(_open(state, *fields))
        return {"createPullRequest": {"pullRequest": {key: opened[key] for key in ("id", "url")}}}
    if "convertPullRequestToDraft" in query:
        requests[int(given["pullRequestId"]) - 1]["draft"] = True
        return {"convertPullRequestToDraft": {"pullRequest": {"id": given["pullRequestId"]}}}
    if "addComment" in query:
        requests[int(given["subjectId"]) - 1]["comments"].append(given["body"])
        return {"addComment": {"commentEdge": {"node": {"url": "http://github.localhost/comment"}}}}
    if "pullRequests(" in query:
        head = variables.get("headBranch") or variables.get("headRefName")
        nodes = [_on_github(each) for each in requests if each["head"] == head]
        return {"repository": {"pullRequests": {"nodes": nodes, "totalCount": len(nodes)}}}
    if "pullRequest(" in query:
        return {"repository": {"pullRequest": _on_github(requests[variables["pr_number"] - 1])}}
    if "repository(" in query:
        repository = {"id": "1", "name": "shop", "owner": {"login": "team"}, "viewerPermission": "WRITE"}
        return {"repository": repository | {"defaultBranchRef": {"name": "main"}}}
    return {"viewer": {"login": "tester"}} if "viewer" in query else {}


def _on_gitlab(request):
    number = request["number"]
    return {
        "id": number,
        "iid": number,
        "web_url": f"http://gitlab.localhost/team/shop/-/merge_requests/{number}",
        "state": "opened",
        "title": request["title"],
        "draft": request["draft"],
        "source_branch": request["head"],
        "source_project_id": 1,
        "target_project_id": 1,
        "author": {"username": "tester"},
    }


def _gitlab(state, method, path, query, body):
    requests = state["requests"]
    if path == "/user":
        return {"id": 1, "username": "tester"}
    route = re.fullmatch(r"/projects/(?:1|team/shop)(/merge_requests(?:/(\d+)(/notes)?)?)?", path)
    if route is None:
        return None
    if route[3]:
        requests[int(route[2]) - 1]["comments"].append(body["body"])
        return {"id": 1}
    if route[2]:
        request = requests[int(route[2]) - 1]
        if method == "PUT":
            request["draft"] = body["title"].startswith("Draft:")
        return _on_gitlab(request)
    if route[1] and method == "POST":
        title = body["title"].removeprefix("Draft: ")
        fields = body["source_branch"], body["target_branch"], title, body["description"]
        return _on_gitlab(_open(state, *fields, title != body["title"]))
    if route[1]:
        return [_on_gitlab(each) for each in requests if [each["head"]] == query.get("source_branch")]
    return {
        "id": 1,
        "path_with_namespace": "team/shop",
        "default_branch": "main",
        "merge_requests_enabled": True,
        "merge_requests_access_level": "enabled",
        "http_url_to_repo": "http://gitlab.localhost/team/shop.git",
        "web_url": "http://gitlab.localhost/team/shop",
    }


def _handler(state):
    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            url = urlsplit(self.path)
            state["hosts"] = sorted({*state["hosts"], url.hostname or self.path})
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
            status, value = 200, {}
            if TOKEN not in f"{self.headers['Authorization']} {self.headers['Private-Token']}":
                status = 401
            elif url.path == "/graphql":
                value = {"data": _github(state, body["query"], body.get("variables") or {})}
            elif url.path.startswith("/api/v4/"):
                path = unquote(url.path.removeprefix("/api/v4"))
                value = _gitlab(state, self.command, path, parse_qs(url.query), body)
                status = 404 if value is None else 200
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(value).encode())

        do_GET = do_POST = do_PUT = do_CONNECT = answer

        def log_message(self, *arguments):
            pass

    return Handler


def main():
    subprocess.run(
        ["ip", "link", "set", "lo", "up"], env={"PATH": "/usr/bin:/bin:/usr/sbin:/sbin"}, check=True
    )
    with Path(sys.argv[1]).open("r+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # the tasks of a list call at the same time
        state = json.load(file)
        with HTTPServer(("127.0.0.1", 0), _handler(state)) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            proxy = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), f"http://127.0.0.1:{server.server_port}")
            code = subprocess.call(sys.argv[2:], env=os.environ | proxy)
        file.seek(0)
        json.dump(state, file)
        file.truncate()
    return code


if __name__ == "__main__":
    sys.exit(main())
