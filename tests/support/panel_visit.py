"""Starts a panel, sends the last run back from it, and asks `modify` a question before and after.

It is a program, so that it can run in the network namespace of the scripted model. It prints the questions.
"""

import json
import subprocess

import runner

from support.project import RUNNER, wait_until
from support.servers import Panel


def ask(panel, question):
    def records():
        return panel.get("/court/api/branch?id=last&scope=modify").json["questions"]

    earlier = len(records())
    panel.post("ask?id=last&scope=modify", question=question)
    return wait_until(lambda: records()[earlier:], 120)[0]


with subprocess.Popen([*RUNNER, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as process:
    try:
        panel = Panel(process)
        before = ask(panel, "Why this word?")
        panel.post("control?id=last&action=resume&from=modify", note="Keep the old word")
        wait_until(lambda: runner.status("last").status != "running", 120)
        print(json.dumps([before, ask(panel, "And now?")]))
    finally:
        process.terminate()
