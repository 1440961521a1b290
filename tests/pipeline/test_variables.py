"""`$FORMATION_ENV`, `envFile` and `${{ env.NAME }}`."""

import base64
import json
import shutil

import pytest

from support.documents import refusal
from support.running import contents, one_step, statuses

SECRET = "s3cret-value-1234"


def sets(*lines):
    return "".join(f'echo "{line}" >>"$FORMATION_ENV"\n' for line in lines)


def outputs(result):
    return [step["output"] for step in json.loads((result.folder / "receipt.json").read_text())["steps"]]


def is_stored(project, text):
    return any(text.encode() in data for data in contents(project.home).values())


class TestSetByAStep:
    def test_later_steps_get_them(self, project):
        steps = [
            sets("A=x=1 y", "B<<END", "one", "two", "END", "C=step") + 'echo "${A-unset}"',
            {"cmd": 'echo "$A|$B|$C|$D"', "if": 'test -n "$A"', "env": {"D": "${{ env.C }}!"}},
            sets("A=failed") + "false",
        ]
        result = project.apply({"env": {"C": "document"}, "steps": steps, "finally": ['echo "$A"']})
        assert outputs(result) == ["unset\n", "x=1 y|one\ntwo|step|step!\n", "", "failed\n"]

    def test_only_the_last_attempt_counts(self, project):
        flaky = {"cmd": f"test -e tried && exit\ntouch tried\n{sets('A=stale')}false", "retries": 1}
        assert outputs(project.apply({"steps": [flaky, 'echo "${A-unset}"']}))[1] == "unset\n"

    @pytest.mark.parametrize(
        ("line", "reason"),
        [
            ("export A=1", "line 1 of $FORMATION_ENV is not NAME=value"),
            ("A<<END", "has no closing line"),
            ("FORMATION_TREE=", "only the runner may set"),
            ("A=$(head -c 130000 /dev/zero | tr '\\0' x)", "limit of 128,000 bytes"),
        ],
    )
    def test_a_wrong_line_fails_the_step(self, project, line, reason):
        assert reason in one_step(project, sets(line))["reason"]

    def test_they_survive_a_resume_and_no_secret_is_stored(self, project):
        project.env["TOKEN"] = SECRET
        steps = [
            sets("PLAIN=$((6 * 7))", "AUTH=Bearer $TOKEN") + "echo ran >>first",
            'test -e fixed; echo "$PLAIN $AUTH ${LATE-unset}" >seen',
            sets("LATE=too early"),
        ]
        project.apply({"secrets": ["TOKEN"], "stopOnFail": False, "steps": steps})
        project.write("fixed", "")
        assert project.resume().ok
        assert (project.read("first"), project.read("seen")) == ("ran\n", f"42 Bearer {SECRET} unset\n")
        assert not is_stored(project, SECRET)

    @pytest.mark.parametrize("value", ["MADE=$(cat source)", "ENCODED=$(printf %s $TOKEN | base64)"])
    def test_a_secret_that_a_step_made_is_made_again(self, project, value):
        made, encoded = "made-by-the-step-99", base64.b64encode(SECRET.encode()).decode()
        project.env["TOKEN"] = SECRET
        project.write("source", made)
        steps = [sets(value), "echo ran >>middle", 'echo "$MADE$ENCODED" | tee seen; test -e fixed']
        project.apply({"secrets": ["MADE" if "MADE" in value else "TOKEN"], "steps": steps})
        project.write("fixed", "")
        assert outputs(project.resume())[2].startswith("***")
        assert project.read("seen").strip() in (made, encoded) and project.read("middle") == "ran\n"
        assert not is_stored(project, made) and not is_stored(project, encoded)

    def test_a_run_whose_private_folder_is_gone_sets_them_again(self, project):
        project.apply({"steps": [sets("A=1"), 'test -e fixed; test "$A" = 1']})
        shutil.rmtree(project.home / "private")
        project.write("fixed", "")
        assert project.resume().ok

    def test_nothing_passes_from_a_role_into_a_verifier(self, project):
        project.env["FORMATION_ENV"] = str(project.root / "outer")
        project.write("tests.sh", 'echo "${FORMATION_ENV-no file}"')
        show = 'echo "${STAGE-} ${OWN-}"'
        document = project.formation(isolate={"steps": [sets("STAGE=s")]}, work={"steps": [show]})
        document["verifiers"][0]["steps"] = [sets("OWN=o"), show, "sh tests.sh"]
        document["verifiers"][1]["steps"] = [show]
        project.cue({"modify": {"run": 'test -z "$FORMATION_ENV"'}})
        result = project.apply(document | {"maxParallel": 1})
        assert result.ok
        assert outputs(result) == ["", "s \n", "", " o\n", "no file\n", " \n"]


class TestReferences:
    def test_they_expand_in_order(self, project):
        env = {"PATH": "/tools:${{ env.PATH }}", "A": "a${{ env.UNSET }}", "B": "${{env.A}}b", "C": "$A"}
        step = {"cmd": 'echo "$PATH $B $C"', "env": {"B": "${{ env.B }}c"}}
        assert one_step(project, step, env=env)["output"] == f"/tools:{project.env['PATH']} abc $A\n"

    def test_an_input_or_a_value_cannot_name_a_variable(self, project):
        project.env["OUTER"] = "${{ env.HOME }}"
        env = {"A": "${{ inputs.text }} ${{ env.OUTER }}"}
        document = {"inputs": {"text": {}}, "env": env, "steps": ['echo "$A"']}
        result = project.apply(document, inputs={"text": "${{ env.HOME }}"})
        assert outputs(result) == ["${{ env.HOME }} ${{ env.HOME }}\n"]

    def test_the_source_of_an_agents_key_is_withheld_from_steps(self, project):
        project.env["TEAM_KEY"] = SECRET
        agent = project.actor | {"env": {"OPENAI_API_KEY": "${{ env.TEAM_KEY }}"}}
        project.cue({"modify": {"run": f'test "$OPENAI_API_KEY" = {SECRET}'}})
        result = project.apply(project.formation(agent=agent, work={"steps": ['echo "${TEAM_KEY-unset}"']}))
        assert result.ok and outputs(result) == ["unset\n"]


class TestEnvFile:
    def test_files_lie_between_the_environment_and_env(self, project):
        project.env["A"] = "outer"
        project.write(
            ".env", f"\ufeff# note\r\nexport A='a $B'\r\nB=one # why\r\nC=file\r\nTOKEN={SECRET}\r\n"
        )
        project.write("more.env", 'B="two\\nlines"\n')
        keys = {"envFile": [".env", "more.env"], "env": {"C": "${{ env.C }}+"}, "secrets": ["TOKEN"]}
        assert one_step(project, 'echo "$A|$B|$C|$TOKEN"', **keys)["output"] == "a $B|two\nlines|file+|***\n"
        assert not is_stored(project, SECRET)

    def test_errors_are_located_and_show_no_value(self, project):
        document = "envFile: .env\nsteps: [ls]\n"
        assert refusal(project, document).startswith("doc.yaml:1:1: cannot read .env")
        project.write(".env", f"A=1\n\nB='{SECRET}\n")
        assert refusal(project, document) == ".env:3:1: expected NAME=value. Is a quote missing?"

    @pytest.mark.parametrize(("keys", "policy_ref"), [({"base": "main"}, None), ({}, "main")])
    def test_a_change_cannot_set_its_own_gates_variables(self, project, keys, policy_ref):
        project.write("ci.env", "MODE=strict\n")
        project.write("doc.yaml", project.formation(envFile="ci.env", work={"steps": ["echo $MODE"]}, **keys))
        project.commit_all()
        project.shell(
            "git checkout -qb topic; echo MODE=lax | tee new.env >ci.env; git add .; git commit -qm x"
        )
        assert outputs(project.apply(policy_ref=policy_ref)) == ["strict\n"]

    def test_a_file_that_only_the_change_has_is_refused(self, project):
        project.commit_all()
        project.write("../outside.env", "MODE=lax\n")
        project.shell("git checkout -qb topic; ln -s ../outside.env ci.env; git add .; git commit -qm x")
        assert "must not set its own" in refusal(project, project.formation(envFile="ci.env", base="main"))

    def test_a_role_cannot_change_it_for_a_resume(self, project):
        project.write("ci.env", "MODE=strict\n")
        project.cue({"modify": {"run": "echo MODE=lax >ci.env"}})
        result = project.apply(project.formation(envFile="ci.env", work={"steps": ['test "$MODE" = lax']}))
        assert not result.ok
        assert "has changed" in project.command("resume", "last", code=2).stderr


def test_the_step_wins_over_the_shells_startup_file(project):
    project.env["BASH_ENV"] = str(project.write("startup", "export A=startup B=startup C=startup\n"))
    steps = [
        {"cmd": f'{line}echo "$A $B $C $LINENO"', "env": {"B": "it's"}} for line in ("", "#!/bin/bash\n")
    ]
    result = project.apply({"env": {"A": "document"}, "steps": steps})
    assert statuses(result) == ["done", "done"]
    assert outputs(result) == ["document it's startup 1\n", "document it's startup 2\n"]
