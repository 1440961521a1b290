"""What roles are kept from: keys, GitHub's command files, and with `sandbox`, writing."""

import pytest

from runner import Refused
from runner.terminal import confinement, landlock

from support.formations import ACTOR, broken, lean, passes
from support.tools import unavailable

KEY = "sk-not-a-real-key"
FILES = ("GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")


def names_in(project, file):
    return {line.partition("=")[0] for line in (project.root / file).read_text().splitlines()}


def test_steps_get_neither_keys_nor_command_files_and_agents_only_keys(project):
    project.env |= dict.fromkeys(FILES, "/dev/null") | {"ANTHROPIC_API_KEY": KEY, "OTHER": "1"}
    project.cue({"split": {"run": "env > ../agent", "set": {"findings": [f"my key is {KEY}"]}}})
    result = project.apply(lean(project, split=ACTOR | {"steps": ["env > ../step"]}))
    asked = {*FILES, "ANTHROPIC_API_KEY", "OTHER", "FORMATION_ROLE"}
    assert names_in(project, "step") & asked == {"OTHER"}
    assert names_in(project, "agent") & asked == {"OTHER", "ANTHROPIC_API_KEY", "FORMATION_ROLE"}
    assert not any(KEY in path.read_text() for path in result.folder.rglob("*") if path.is_file())


def test_unless_the_document_names_them(project):
    project.env["ANTHROPIC_API_KEY"] = KEY
    keys = {"secrets": ["ANTHROPIC_API_KEY"], "env": {"GITHUB_OUTPUT": "/dev/null"}}
    project.apply(lean(project, split="env > ../step", **keys))
    assert names_in(project, "step") >= {"ANTHROPIC_API_KEY", "GITHUB_OUTPUT"}


class TestSandbox:
    @pytest.fixture(autouse=True)
    def kernel(self):
        if why := landlock.unavailable():
            unavailable(why)

    @staticmethod
    def trying(name):
        """A command that notes which places it could write."""
        places = {
            "workspace": "src",
            "scratch": "$FORMATION_SCRATCH",
            "temporary": "$TMPDIR",
            "cache": "$HOME/.cache",
            "user": "$HOME",
            "home": "$FORMATION_HOME/runs",
            "named": "$TEST_ROOT/named",
        }
        tries = (f'touch "{path}/{name}" && echo {place}' for place, path in places.items())
        return f'({"; ".join(tries)}; true) > "$TEST_ROOT/named/{name}.txt"'

    @staticmethod
    def sandbox(project, *more):
        (project.root / "named").mkdir()
        return {"writable": ["../named", *more]}

    def test_who_can_write_where(self, project):
        project.cue({role: {"run": self.trying(role)} for role in ("split", "modify")})
        document = lean(
            project, split=ACTOR, modify=ACTOR, work=self.trying("work"), sandbox=self.sandbox(project)
        )
        result = project.apply(document)
        assert passes(result) and result.data["guards"]["sandbox"]
        everyones = {"scratch", "temporary", "cache", "named"}
        assert names_in(project, "named/split.txt") == everyones
        assert names_in(project, "named/modify.txt") == everyones | {"workspace"}
        assert names_in(project, "named/work.txt") == everyones | {"workspace"}

    def test_the_audit_still_holds_steps_to_their_scope(self, project):
        document = lean(project, split="touch ../outside || touch inside", sandbox=True)
        assert broken(project.apply(document)) == [("writes", "split")] and not project.exists("../outside")

    def test_a_change_of_mode_is_not_prevented_but_the_audit_sees_it(self, project):
        document = lean(project, split="chmod +x src/greet.py", sandbox=True)
        assert broken(project.apply(document)) == [("writes", "split")]

    def test_a_writable_path_turned_into_a_link_opens_nothing(self, project):
        project.write("out/file", "")
        swap = 'rm -r out; ln -s "$FORMATION_HOME" out'
        document = lean(project, modify=swap, work="! touch out/forged", sandbox={"writable": ["out"]})
        assert passes(project.apply(document)) and not (project.home / "forged").exists()

    @pytest.mark.parametrize("writable", ["..", "../home/runs"])
    def test_the_home_must_be_out_of_reach(self, project, writable):
        with pytest.raises(Refused, match="FORMATION_HOME"):
            project.apply(lean(project, sandbox={"writable": [writable]}))


def test_a_kernel_without_landlock_refuses_the_sandbox(project, monkeypatch):
    monkeypatch.setattr(confinement, "unavailable", lambda: "this kernel does not offer it")
    with pytest.raises(Refused, match="cannot work here: this kernel"):
        project.apply(lean(project, sandbox=True))
