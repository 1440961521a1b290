"""Standard streams that another program has left non-blocking."""

import json
import os
import select

import pytest

from support.project import wait_until


@pytest.mark.parametrize("command", ["apply doc.yaml --json", "logs last"])
def test_a_slow_reader_loses_nothing(project, command):
    project.apply({"steps": ["seq 40000"]})
    ours, theirs = os.pipe()
    os.set_blocking(theirs, False)
    with project.start(*command.split(), stdout=theirs) as process, open(ours) as reader:
        wait_until(lambda: not select.select([], [theirs], [], 0)[1])  # until the pipe is full
        assert not os.get_blocking(theirs)
        os.close(theirs)
        text = reader.read()
    if "--json" in command:
        text = json.loads(text)["steps"][0]["output"]
    assert process.returncode == 0
    assert "".join(f"{number}\n" for number in range(1, 40001)) in text
