"""The parts of the engine, put together for one run. A kind's procedure works with these."""

from functools import cached_property
from typing import TYPE_CHECKING

from runner.engine.processes import Processes
from runner.engine.recorder import Recorder
from runner.engine.steps import StepRunner

if TYPE_CHECKING:
    from runner.audit.scanner import Watch
    from runner.engine.auditor import Auditor
    from runner.engine.conversation import AgentRunner
    from runner.engine.skills import SkillOffers


class RunContext:
    """The parts that only agents need are imported on first use, so that a pipeline starts quickly."""

    def __init__(self, recorder: Recorder, processes: Processes, watch: "Watch | None") -> None:
        self.recorder = recorder
        self.processes = processes
        self.steps = StepRunner(recorder, processes)
        self.state = recorder.state
        self.workspace = processes.runtime.workspace
        self.environ = processes.runtime.environment.outer
        self._watch = watch

    @cached_property
    def auditor(self) -> "Auditor":
        from runner.engine.auditor import Auditor

        assert self._watch, "only a kind that has agents is audited"
        allowance = self.processes.runtime.agent_settings.restore_max_bytes
        secrets = {name.rpartition(":")[0] for name in self.processes.runtime.environment.secrets}
        return Auditor(
            self.recorder,
            self._watch,
            self.workspace,
            self.environ,
            self.processes.home,
            allowance,
            secrets,
            self.processes.folders.in_home,
        )

    @cached_property
    def agents(self) -> "AgentRunner":
        from runner.engine.conversation import AgentRunner

        return AgentRunner(self.recorder, self.processes)

    @cached_property
    def skills(self) -> "SkillOffers":
        from runner.engine.skills import SkillOffers

        return SkillOffers(self.recorder, self.processes)
