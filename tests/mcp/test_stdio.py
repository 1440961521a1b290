"""`runner mcp` as a process, with the SDK's own client at the other end."""

import asyncio

from mcp import Client, StdioServerParameters

from support.project import RUNNER, wait_until
from support.tasks import FIX, with_policy

TOOLS = {
    *("arch_run", "arch_flow", "arch_status", "arch_log", "arch_stop", "court_hold", "court_status"),
    *("court_ministries", "court_templates", "court_dismiss", "court_control", "arch_do"),
}


def test_all_tools_work_and_a_run_outlives_the_server(project):
    arguments = [*RUNNER[1:], "mcp", "--agent", "mine"]
    server = StdioServerParameters(command=RUNNER[0], args=arguments, env=project.env, cwd=project.workspace)
    cast, called, progress = {"agent": None, "agents": {"mine": project.actor}}, set(), []

    async def note(done, total, message):
        progress.append(message)

    async def ask_agent(client):
        async def call(tool, /, **given):
            called.add(tool)
            result = await client.call_tool(tool, given, progress_callback=note)
            assert not result.is_error, result.content[0].text
            return result.structured_content

        assert {tool.name for tool in (await client.list_tools()).tools} == TOOLS
        pipeline = await call("arch_run", steps=["seq 200"])
        assert (pipeline["status"], pipeline["steps"][0]["exitCode"]) == ("done", 0)
        assert (await call("arch_log", id=pipeline["id"]))["log"].split() == list(map(str, range(121, 201)))
        assert (await call("arch_flow", **project.formation(**cast)))["verdict"] == "PASS"
        assert [run["kind"] for run in (await call("arch_status"))["runs"]] == ["formation", "pipeline"]

        with_policy(project, agents=cast["agents"]).cue({"modify": {"run": FIX}})
        task = await call("arch_do", task="Greet briefly", quick=True)
        assert (task["verdict"], task["branch"]) == ("PASS", "runner/greet-briefly")

        assert len((await call("court_ministries"))["ministries"]) == 6
        assert len((await call("court_templates"))["templates"]) == 9
        assert (await call("court_control", action="power", on=True))["on"]
        court = await call("court_hold", **project.court(**cast, rescript="human"))
        assert (court["status"], court["ok"]) == ("awaiting_approval", False)
        assert "the part of war" in (await call("court_status", id=court["id"]))["report"]
        assert await call("court_dismiss", all=True) == {"runs": [{"id": court["id"], "status": "dismissed"}]}

        # One call that waits holds up no other.
        waiting = asyncio.create_task(call("arch_run", steps=[{"name": "long", "cmd": "sleep 600"}]))
        while not (
            going := [run for run in (await call("arch_status"))["runs"] if run["status"] == "running"]
        ):
            await asyncio.sleep(0.05)
        while not any(going[0]["id"] in message for message in progress):
            await asyncio.sleep(0.05)
        await call("arch_stop", id=going[0]["id"])
        assert (await waiting)["status"] == "stopped"
        return await call("arch_run", steps=["until test -e go; do sleep 0.05; done"], waitMs=1)

    async def session():
        async with asyncio.timeout(300), Client(server) as client:
            return await ask_agent(client)

    left = asyncio.run(session())
    assert called == TOOLS
    assert left["status"] == project.status(left["id"]).status == "running"
    project.write("go", "")
    wait_until(lambda: project.status(left["id"]).ok)
