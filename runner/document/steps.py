"""Steps from a document's data."""

import itertools
from collections.abc import Sequence

from runner.document.load import Document
from runner.model.codec import Json
from runner.model.errors import Problem
from runner.model.step import Answer, Attack, Expect, Step


class StepReader:
    """Numbers the steps of one document in the order in which they are read."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._numbers = itertools.count()
        self.steps: list[Step] = []
        self.problems: list[Problem] = []

    def read(self, entries: Sequence[Json], *path: str | int) -> tuple[Step, ...]:
        for number, entry in enumerate(entries):
            if entry["respond"] and self._document.settings.terminal == "process":
                message = "`respond` needs a PTY, but the document says `terminal: process`"
                self.problems.append(self._document.problem(message, *path, number, "respond"))
            if "check" in entry and "cmd" in entry:
                message = "a step has either `cmd` or `check`, not both"
                self.problems.append(self._document.problem(message, *path, number, "check"))
        steps = tuple(self._step(entry, path[0]) for entry in entries)
        self.steps += steps
        return steps

    def _step(self, entry: Json, section: str | int) -> Step:
        expect, check = entry["expect"], entry.get("check")
        cmd = f"check: {check}" if check else entry["cmd"]
        return Step(
            index=next(self._numbers),
            name=entry.get("name") or check or cmd.strip().partition("\n")[0],
            cmd=cmd,
            check=check,
            cwd=entry["cwd"],
            env=entry["env"],
            timeout=entry.get("timeout", self._document.settings.timeout),
            expect=Expect(expect["exitCode"], expect.get("match"), expect.get("notMatch")),
            allow_fail=entry["allowFail"],
            retries=entry["retries"],
            condition=entry.get("if"),
            respond=tuple(Answer(**answer) for answer in entry["respond"]),
            keep_alive=entry.get("keepAlive", False),
            attack=Attack(**entry["attack"]) if "attack" in entry else None,
            judges=section == "verifiers" or "attack" in entry,
            shares_variables=section in ("steps", "finally", "stages"),
        )
