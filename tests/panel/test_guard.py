"""Who may talk to the panel, and what can come out of it."""

import re
from html.parser import HTMLParser

import psutil
import pytest

from runner.panel import api, pages
from runner.panel.context import PanelContext

from support.project import Project
from support.servers import serving

MARKUP = '<evil onload="x">\'" evil=\''


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("guard"))


@pytest.fixture(scope="module")
def panel(project):
    with serving(project) as panel:
        yield panel


@pytest.fixture(scope="module")
def every_route(project):
    context = PanelContext(project.caller)
    found = [("GET", route.path) for route in pages.routes(context)] + [
        ("GET", "/static/panel.js"),
        ("GET", "/no"),
    ]
    return found + [
        (max(route.methods - {"HEAD"}), f"/court/api{route.path}") for route in api.routes(context)
    ]


def test_it_prints_its_address_and_listens_on_loopback_alone(panel):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{43}", panel.address)
    sockets = psutil.Process(panel.process.pid).net_connections()
    assert [each.laddr for each in sockets if each.status == "LISTEN"] == [("127.0.0.1", panel.port)]


def test_a_port_in_use_is_refused(project, panel):
    assert "--port 0" in project.command("serve", "--port", panel.port, code=2).stderr


def test_every_route_needs_the_token(panel, every_route):
    wrong = ("", "Bearer", "Bearer é", f"Bearer {panel.token[:-1]}", f"Basic {panel.token}")
    cookie = {"Cookie": f"formation-panel-{panel.port}=x"}
    for method, path in every_route:
        for headers in ({}, cookie, *({"Authorization": each} for each in wrong)):
            answer = panel.request(method, f"{path}?token=wrong", headers=headers)
            assert (answer.status, answer.headers["Set-Cookie"]) == (401, None), (path, headers)


def test_the_printed_address_gives_a_cookie_that_opens_the_rest(panel):
    cookie = panel.request("GET", f"/?token={panel.token}", headers={}).headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=Strict" in cookie
    assert panel.request("GET", "/court/api/state", headers={"Cookie": cookie.split(";")[0]}).status == 200
    assert panel.request("POST", f"/court/api/dismiss?all=1&token={panel.token}", headers={}).status == 401


def test_foreign_hosts_and_origins_are_refused_despite_the_token(panel, every_route):
    token, port = {"Authorization": f"Bearer {panel.token}"}, panel.port
    hosts = (f"other.example:{port}", "127.0.0.1", f"127.0.0.1.other.example:{port}", f"127.0.0.1:{port + 1}")
    origins = ("null", "http://other.example", f"http://127.0.0.1:{port + 1}", f"https://127.0.0.1:{port}")
    foreign = [{"Host": each} for each in hosts] + [{"Origin": each} for each in origins]
    for method, path in every_route:
        for headers in (*foreign, {"Sec-Fetch-Site": "same-site"}):
            assert panel.request(method, path, headers=token | headers).status == 403, (path, headers)
    own = {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}
    assert panel.request("GET", "/", headers=token | own).status == 200


def test_every_response_has_the_strict_policy(panel, every_route):
    for method, path in every_route:
        headers = panel.request(method, path).headers
        policy = headers["Content-Security-Policy"]
        assert (
            "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        )
        assert headers["X-Content-Type-Options"] == "nosniff"


def test_a_get_changes_nothing(panel):
    for path in ("control?action=power&on=1", "dismiss?all=1", "ask?id=last&question=why"):
        panel.get(f"/court/api/{path}", 405)


class Names(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found, self.text = set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.found |= {tag, *dict(attributes)}

    def handle_data(self, data):
        self.text += data


def test_text_from_documents_steps_and_agents_is_never_markup(project, panel):
    step = {"name": MARKUP, "cmd": 'echo "$TEXT"; false', "env": {"TEXT": MARKUP}, "allowFail": True}
    words = dict.fromkeys(("report", "memorial", "summary", "title", MARKUP), MARKUP)
    words |= {key: [MARKUP] for key in ("findings", "opinions", "decisions")}
    words["impeachments"] = [{"ministry": "war", "charge": MARKUP}]
    words["attacks"] = [
        {"target": f"{MARKUP} {n}", "failure_mode": f"{MARKUP} fails in way {n}"} for n in "ab"
    ]
    orders = {"orders": [{"ministry": "war", "task": MARKUP, "acceptance": MARKUP}]}
    project.cue({"any": {"set": words | orders}, "modify": {"run": "touch '<evil>'"}})
    verifiers = [{"name": MARKUP, "citations": ["docs/first.md"]}, {"name": "b", "steps": [step]}]
    documents = (
        {"title": MARKUP, "steps": [step]},
        project.formation(title=MARKUP, task=MARKUP * 2, verifiers=verifiers),
        project.court(title=MARKUP, edict=MARKUP, offices={"war": {"steps": [step]}}),
        project.court(title=MARKUP, edict=MARKUP, rescript="human"),
    )
    runs = [project.apply(document).id for document in documents]
    for path in ("/", "/runs", *(f"/run?id={run}&open=all" for run in runs)):
        names = Names(panel.get(path).text)
        assert MARKUP in names.text and not names.found & {"evil", "onload"}, path
    assert "evil" not in Names(panel.get("/run?id=%3Cevil%3E", 404).text).found
    for path in (f"log?id={runs[0]}", f"branch?id={runs[2]}&format=text"):
        answer = panel.get(f"/court/api/{path}")
        assert MARKUP in answer.text and answer.headers.get_content_type() == "text/plain"


def test_no_path_leaves_the_runs_folder(project, panel):
    outside = project.write("outside/question.json", {"office": "all", "answer": "not for the panel"})
    project.write("outside/state.json", "{}")
    result = project.apply({"steps": ["true"]})
    (log,) = result.folder.glob("*.log")
    log.unlink()
    log.symlink_to(outside)
    (result.folder / "questions").mkdir()
    (result.folder / "questions" / "link").symlink_to(outside.parent)
    for path in ("/court/api/log", "/court/api/branch", "/run"):
        assert "not for the panel" not in panel.get(f"{path}?id={result.id}").text
        for name in ("..", "../../workspace/outside", outside.parent, f"{result.id}/..", "%00"):
            panel.get(f"{path}?id={name}", 404)
    panel.get(f"/court/api/log?id={result.id}&step=../journal.jsonl", 400)
    panel.get(f"/court/api/branch?id={result.id}&scope=../..", 400)
    for path in ("/static/../guard.py", "/static/%2e%2e/guard.py", f"/static/{outside}"):
        panel.get(path, 404)
