import contextlib
import shutil

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from support.project import Project
from support.servers import serving
from support.tools import require

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        expect.set_options(timeout=90_000)
        yield playwright.chromium.launch(executable_path=require("chromium"), args=FLAGS)


@pytest.fixture(scope="package")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("browser")


@pytest.fixture(scope="package")
def panel(root):
    with serving(Project(root), cwd=root) as panel:
        yield panel


@pytest.fixture
def project(root, panel):
    """A new project in the same place as the last one, so that one server can serve them all."""
    for path in root.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    project = Project(root)
    yield project
    for process in project.processes():
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    assert not (project.home / "errors").exists()


@pytest.fixture
def context(browser):
    """One for each test, since a page's cookies and its clock belong to its context."""
    context = browser.new_context(reduced_motion="reduce", permissions=["clipboard-read", "clipboard-write"])
    context.set_default_timeout(90_000)
    yield context
    context.close()


@pytest.fixture
def page(context, project):
    """It fails the test on an error in a script or a policy, and on any request that leaves the machine."""
    page, faults = context.new_page(), []

    def on_console(message):
        if message.type in ("error", "warning") and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    page.set_viewport_size({"width": 1440, "height": 900})
    page.on("console", on_console)
    page.on("pageerror", faults.append)
    page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
    page.on("response", lambda got: got.status not in (404, 500) or faults.append(got.url))
    page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog))
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def visit(panel, page):
    """Opens a page by an address with the token, which works for every page."""

    def visit(path="/", **query):
        fields = "".join(f"{name}={value}&" for name, value in query.items())
        page.goto(f"{panel.origin}{path}?{fields}token={panel.token}")

    return visit
