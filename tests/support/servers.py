"""Clients of the two servers: a panel in a process of its own, and the MCP SDK's client."""

import asyncio
import http.client
import json
import subprocess
from collections import namedtuple
from contextlib import contextmanager
from urllib.parse import urlsplit

from msgspec.structs import replace

from support.project import wait_until


class Answer(namedtuple("Answer", "status headers text")):
    @property
    def json(self):
        return json.loads(self.text)


class Panel:
    def __init__(self, process):
        self.process, self.address = process, process.stdout.readline().strip()
        parts = urlsplit(self.address)
        self.port, self.token = parts.port, parts.query.removeprefix("token=")
        self.origin = f"http://127.0.0.1:{self.port}"

    def request(self, method, path, body=None, headers=None):
        """`headers` replace the usual one, which holds the token. The path is sent as it is."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            usual = {"Authorization": f"Bearer {self.token}"}
            data = json.dumps(body) if isinstance(body, dict) else body
            connection.request(method, path, data, usual if headers is None else headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def get(self, path, status=200):
        return _checked(self.request("GET", path), status)

    def post(self, path, status=200, **body):
        return _checked(self.request("POST", f"/court/api/{path}", body), status).json


def _checked(answer, status):
    assert answer.status == status, answer.text[-2000:]
    return answer


@contextmanager
def serving(project, port=0, **options):
    with project.start("serve", "--port", port, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield Panel(process)
        finally:
            process.terminate()


class Assistant:
    """Calls tools through the SDK's client, connected to a server in this process."""

    def __init__(self, project, default_agent=None):
        from runner.mcp.server import build_server

        self._server = build_server(replace(project.caller, server="mcp"), default_agent)

    def __call__(self, tool, /, **arguments):
        result = self._call(tool, arguments)
        assert not result.is_error, result.content[0].text
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def refusal(self, tool, /, **arguments):
        result = self._call(tool, arguments)
        assert result.is_error, result.structured_content
        assert "internal error" not in result.content[0].text
        return result.content[0].text

    def _call(self, tool, arguments):
        from mcp import Client

        async def call():
            async with Client(self._server) as client:
                return await client.call_tool(tool, arguments)

        return asyncio.run(call())


def turn_on(project):
    from runner.service.runs import power

    power.switch(project.caller, True)


def ended(project, run="last"):
    """The run's result, once it has ended or paused and its process has let go of it."""
    folder = project.caller.run(run)
    wait_until(lambda: not folder.is_live())
    return project.status(run)
