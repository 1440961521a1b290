"""Each of the gate's rules, failing and holding."""

import pytest

from runner.formation.rules import RULES

from support.formations import (
    ACTOR,
    ADVERSARY,
    PROBES,
    broken,
    checking,
    lean,
    message,
    passes,
    probing,
    reading,
    warned,
)

FIRST, SECOND = "verifier/first", "verifier/second"
ATTACK = {"target": "the name", "failure_mode": "an empty one prints a comma"}
WARNING = {"cmd": "false", "allowFail": True}


def test_every_rule_holds_for_honest_agents(project):
    project.cue({"modify": {"run": "echo 'print(1)' > src/greet.py"}})
    result = project.apply(project.formation())
    assert passes(result) and result.data["warnings"] == []
    unused = [rule.name for rule in RULES if not result.data["guards"][rule.name]]
    assert unused == ["services", "diagnostics", "parts", "change", "tests", "approval"]
    assert len({stage["session"] for stage in result.data["stages"]}) == 9


class TestTerminal:
    def test_a_failed_step_is_the_only_failure_and_starts_no_agent(self, project):
        result = project.apply(lean(project, plan=ACTOR | {"steps": ["exit 3", "touch never"]}))
        assert broken(result) == [("terminal", "plan")]
        assert project.requests() == [] and not project.exists("never")
        assert result.data["stages"][-1]["node"] == "plan"
        assert "--from" not in message(result)  # the step would fail again before any agent had a turn

    def test_a_probe_that_hits_says_what_it_was_after(self, project):
        hit = {"cmd": "echo '<<<'", "expect": {"notMatch": "<<<"}, "attack": ATTACK}
        result = project.apply(lean(project, adversarial=probing(hit)))
        assert broken(result) == [("terminal", "adversarial")]
        assert ATTACK["failure_mode"] in message(result)

    def test_the_rest_of_a_batch_finishes(self, project):
        result = project.apply(lean(project, verifiers=checking("false", "exit 2", ": third"), maxParallel=1))
        assert broken(result) == [("terminal", FIRST), ("terminal", SECOND)]
        assert [row["verdict"] for row in result.data["verify"]["rows"]] == [None, None, "pass"]

    def test_a_step_that_may_fail_is_a_warning(self, project):
        result = project.apply(lean(project, work={"steps": [WARNING]}))
        assert passes(result) and warned(result, "allowed to fail")


class TestIdle:
    @pytest.mark.parametrize(
        ("cue", "turns"),
        [
            ({"print": ""}, 2),
            ({"print": "All done, it passes."}, 2),
            ({"set": {"role": "path"}}, 2),
            ({"set": {"verdict": "PASS"}}, 2),
            ({"set": {"findings": [" "]}}, 2),
            ({"exit": 1}, 1),
        ],
    )
    def test_no_valid_receipt(self, project, cue, turns):
        project.cue({"split": cue})
        assert broken(project.apply(lean(project, split=ACTOR))) == [("idle", "split")]
        assert len(project.requests()) == turns

    def test_role_timeout(self, project):
        project.cue({"split": {"hang": True}})
        result = project.apply(lean(project, split=ACTOR, roleTimeout="100ms"))
        assert broken(result) == [("idle", "split")] and "roleTimeout" in message(result)
        assert project.processes() == []

    def test_a_verifier_whose_steps_were_all_skipped(self, project):
        verifiers = checking(": first", ": second", {"cmd": ": third", "if": "false"})
        assert broken(project.apply(lean(project, verifiers=verifiers))) == [("idle", "verifier/third")]


class TestReadOnly:
    def test_the_damage_is_undone_and_the_gate_still_fails(self, project):
        damage = "echo ruined > src/greet.py; rm docs/first.md; touch new.txt"
        result = project.apply(lean(project, adversarial=probing(damage)))
        assert broken(result) == [("read-only", "adversarial")]
        assert result.data["adversarial"]["restore"] == {
            "restored": ["docs/first.md", "src/greet.py"],
            "failed": [],
            "created": ["new.txt"],
        }
        assert project.read("src/greet.py") == "print('hello')\n"
        assert project.exists("docs/first.md") and project.exists("new.txt")
        [saved] = project.home.glob("private/*/saved/*/src/greet.py")
        assert saved.read_text() == "ruined\n" and str(saved.parents[1]) in message(result)

    def test_scratch_is_empty_and_free_to_write(self, project):
        use = 'cd "$FORMATION_SCRATCH"; [[ -z $(ls -A) && $PWD != "$OLDPWD"* ]]; touch notes'
        assert passes(project.apply(lean(project, split=f"{use} more", adversarial=probing(use))))

    def test_the_same_bytes_again_are_only_a_warning(self, project):
        rewrite = "cp -p src/greet.py copy; mv copy src/greet.py"
        result = project.apply(lean(project, adversarial=probing(rewrite)))
        assert passes(result) and warned(result, "adversarial rewrote with the same bytes: src/greet.py")


class TestWrites:
    @pytest.mark.parametrize("role", ["split", "path", "plan"])
    def test_the_first_stages_may_write_nothing(self, project, role):
        assert broken(project.apply(lean(project, **{role: "touch notes"}))) == [("writes", role)]

    def test_unless_widened_and_the_later_ones_anything(self, project):
        plan = {"steps": ["touch PLAN.md"], "writes": ["PLAN.md"]}
        document = lean(project, plan=plan, isolate="touch a", modify="rm docs/risks.md", work="touch b")
        assert passes(project.apply(document))

    def test_outside_a_narrowed_scope(self, project):
        modify = {"steps": ["touch src/new.py; echo x >> docs/first.md"], "writes": ["src/"]}
        result = project.apply(lean(project, modify=modify))
        assert broken(result) == [("writes", "modify")]
        assert result.data["failures"][0]["paths"] == ["docs/first.md"]

    @pytest.mark.parametrize("glob", ["docs/", "./docs", "*.md", "/docs/first.md"])
    def test_protect_outranks_writes(self, project, glob):
        modify = {"steps": ["rm docs/first.md"], "writes": ["docs/"]}
        assert broken(project.apply(lean(project, modify=modify, protect=[glob]))) == [("writes", "modify")]

    def test_a_file_protected_by_name_is_watched_although_git_ignores_it(self, project):
        project.write(".gitignore", ".env\n")
        document = lean(project, modify="echo A=1 > .env", protect=[".env"])
        assert broken(project.apply(document)) == [("writes", "modify")]

    @pytest.mark.parametrize("file", ["doc.yaml", "../base.yaml"])
    def test_the_document_and_what_it_extends_even_where_ignored(self, project, file):
        project.write("../base.yaml", lean(project, modify=f"echo >> {file}", ignore=["*.yaml"]))
        result = project.apply({"extends": "../base.yaml"})
        assert broken(result) == [("writes", "modify")] and file in message(result)

    def test_a_batch_is_blamed_together(self, project):
        meet = 'touch "$TEST_ROOT/{}"; until test -e "$TEST_ROOT/{}"; do sleep 0.01; done'
        verifiers = checking(f"touch report; {meet.format('a', 'b')}", meet.format("b", "a"))
        result = project.apply(lean(project, verifiers=verifiers))
        assert broken(result) == [("writes", FIRST), ("writes", SECOND)]
        assert "the parallel batch" in message(result)

    @pytest.mark.parametrize("name", ["report.xml", "out/a [1]*.txt ", "!#é\\?", "two\nlines"])
    def test_the_ignore_line_that_it_offers_works(self, project, name):
        create = {"cmd": 'mkdir -p out; touch "$NAME"', "env": {"NAME": name}}
        document = lean(project, split={"steps": [create]})
        line = message(project.apply(document)).split("`")[1]
        (project.workspace / name).unlink()
        project.write("base.yaml", document)
        assert passes(project.apply(f"extends: base.yaml\n{line}\n"))

    def test_what_an_agent_leaves_running_cannot_write_later(self, project):
        late = '(until test -e "$TEST_ROOT/go"; do sleep 0.01; done; touch late) >/dev/null 2>&1 &'
        project.cue({"split": {"run": late}})
        assert passes(project.apply(lean(project, split=ACTOR))) and project.processes() == []


class TestSnapshot:
    def test_a_missing_root_stops_everything(self, project):
        result = project.apply(lean(project, watch=["src", "absent"]))
        assert broken(result) == [("snapshot", "gate")] and result.data["stages"] == []
        assert "absent" in message(result) and result.data["snapshot"]["complete"] is False

    @pytest.mark.parametrize("command", ["rm -r src", "mv src real; ln -s real src"])
    def test_a_root_that_a_role_takes_away(self, project, command):
        assert broken(project.apply(lean(project, watch=["src"], modify=command))) == [("snapshot", "modify")]

    def test_the_limit_is_exact_and_for_each_root(self, project):
        document = lean(project, watch=["docs", "src"], snapshotMaxFiles=4, work="touch docs/fifth")
        result = project.apply(document)
        assert broken(result) == [("snapshot", "work")] and "snapshotMaxFiles" in message(result)

    def test_watch_decides_what_is_seen(self, project):
        project.write("../library/code.py", "")
        write = "touch docs/unseen ../library/seen"
        result = project.apply(lean(project, watch=["src", "../library"], split=write))
        assert result.data["failures"][0]["paths"] == ["../library/seen"]


class TestEvidence:
    @pytest.mark.parametrize("citation", ["absent.md", "empty.md", "docs"])
    def test_a_citation_that_is_no_document_stops_the_role_before_its_steps(self, project, citation):
        project.write("empty.md", "")
        result = project.apply(lean(project, split={"citations": [citation], "steps": ["touch ran"]}))
        assert broken(result) == [("evidence", "split")] and not project.exists("ran")

    @pytest.mark.parametrize("evidence", [["absent.md"], ["docs"], [7], ["a\0b"], []])
    def test_a_verifiers_evidence_that_is_no_file(self, project, evidence):
        project.cue({FIRST: {"set": {"evidence": evidence}}})
        assert broken(project.apply(lean(project, verifiers=reading()))) == [("evidence", FIRST)]

    def test_more_evidence_buys_no_weight(self, project):
        project.cue({FIRST: {"set": {"evidence": ["docs/first.md", "docs/second.md", "src/greet.py"]}}})
        result = project.apply(lean(project, verifiers=reading()))
        assert passes(result) and [row["weightRaw"] for row in result.data["verify"]["rows"]] == [1, 1]


class TestCollision:
    def test_the_same_content_under_another_name(self, project):
        project.write("copy.md", project.read("docs/risks.md"))
        result = project.apply(lean(project, adversarial=ADVERSARY, verifiers=reading("copy.md")))
        assert broken(result) == [("collision", FIRST)] and project.requests(role="verifier") == []

    def test_with_an_earlier_stage(self, project):
        document = lean(project, path={"citations": ["docs/risks.md"]}, adversarial=ADVERSARY)
        assert broken(project.apply(document)) == [("collision", "adversarial")]

    def test_the_same_commands_in_another_order(self, project):
        work = {"steps": [probe["cmd"] for probe in reversed(PROBES)]}
        assert broken(project.apply(lean(project, work=work))) == [("collision", "work")]

    def test_other_roles_may_share(self, project):
        shared = {"citations": ["docs/first.md"]}
        assert passes(project.apply(lean(project, path=shared, plan=shared, verifiers=reading())))


class TestAttacks:
    @pytest.mark.parametrize(
        "attacks",
        [
            [ATTACK],
            [ATTACK, {"target": "The  name", "failure_mode": "An empty one prints a comma."}],
            [*(probe["attack"] for probe in PROBES), ATTACK | {"failure_mode": " N/A. "}],
            "looks fine to me",
        ],
    )
    def test_too_few_or_hollow(self, project, attacks):
        project.cue({"adversarial": {"set": {"attacks": attacks}}})
        assert broken(project.apply(lean(project, adversarial=ADVERSARY))) == [("attacks", "adversarial")]

    def test_probes_count_beside_an_agents(self, project):
        adversary = ADVERSARY | {"minAttacks": 4}
        assert broken(project.apply(lean(project, adversarial=adversary))) == [("attacks", "adversarial")]
        assert passes(project.apply(lean(project, adversarial=adversary | {"steps": PROBES})))

    def test_a_skipped_probe_does_not(self, project):
        adversary = {"steps": [PROBES[0], PROBES[1] | {"if": "false"}]}
        assert broken(project.apply(lean(project, adversarial=adversary))) == [("attacks", "adversarial")]


class TestVerdict:
    @pytest.mark.parametrize(
        "garbled",
        ['{"verdict": "fail", "findings": ["cut o', '{"verdict": "fail",}', "{'verdict': 'FAIL'}"],
    )
    def test_a_fail_in_broken_json_outlasts_the_repair(self, project, garbled):
        project.cue({"split work": {"print": garbled}})
        assert broken(project.apply(lean(project, split=ACTOR))) == [("verdict", "split")]

    def test_a_schema_that_is_echoed_in_prose_is_no_verdict(self, project):
        project.cue({"split work": {"print": 'I must give "verdict": "fail" or "pass", I see.'}})
        assert broken(project.apply(lean(project, split=ACTOR))) == []

    def test_a_veto_never_reaches_plan(self, project):
        project.cue({"adversarial": {"set": {"verdict": "fail"}}})
        result = project.apply(lean(project, path=ACTOR, adversarial=ADVERSARY))
        assert broken(result) == [("verdict", "adversarial")] and "--from path" in message(result)
        assert result.data["stages"][-1]["node"] == "adversarial"

    def test_one_verifier_outweighs_any_score(self, project):
        project.cue({FIRST: {"set": {"verdict": "fail"}}})
        result = project.apply(lean(project, modify=ACTOR, verifiers=reading(), passThreshold=0))
        assert broken(result) == [("verdict", FIRST)]
        assert f"runner resume {result.id} --from modify --note" in message(result)


class TestQuotes:
    @pytest.mark.parametrize(
        "quotes",
        [
            [],
            [("docs/first.md", "words that are not there")],
            [("docs/first.md", "about first")],
            [("docs/first.md", "1234 5678 9012")],
            [("docs/second.md", "All that there is to say")],
            [("docs/first.md", "All that there is to say"), ("docs/first.md", "and one that is invented")],
        ],
    )
    def test_missing_or_false(self, project, quotes):
        project.write("docs/first.md", "All that there is to say about first: 1234 5678 9012\n")
        project.cue({FIRST: {"set": {"quotes": [{"doc": doc, "quote": quote} for doc, quote in quotes]}}})
        result = project.apply(lean(project, verifiers=reading()))
        assert broken(result) == [("quotes", FIRST)] and result.data["evidenceQuotes"]["violations"]

    def test_each_document_needs_one(self, project):
        project.cue({FIRST: {"set": {"quotes": [{"doc": "docs/first.md", "quote": "All that there is"}]}}})
        result = project.apply(lean(project, verifiers=reading("docs/first.md", "docs/common.md")))
        assert broken(result) == [("quotes", FIRST)] and "docs/common.md" in message(result)

    def test_white_space_and_the_spelling_of_the_path_do_not_matter(self, project):
        names = ("./docs/../docs/first.md", str(project.workspace / "docs/first.md"))
        project.cue({FIRST: {"set": {"quotes": [{"doc": doc, "quote": "Notes All\n\tth"} for doc in names]}}})
        result = project.apply(lean(project, verifiers=reading()))
        assert passes(result) and result.data["evidenceQuotes"]["checked"] == 2

    def test_they_can_be_made_optional(self, project):
        project.cue({FIRST: {"omit": ["quotes"]}})
        result = project.apply(lean(project, verifiers=reading(), requireEvidenceQuote=False))
        assert passes(result) and result.data["guards"]["quotes"] is False

    def test_a_transcript_is_masked_free_of_escapes_and_quotable_when_silent(self, project):
        project.env["TOKEN"] = "hunter2hunter2"
        steps = ["printf '\\033[31m%s' $TOKEN", "true"]
        verifiers = [ACTOR | {"name": "first", "steps": steps}, *checking(":", ": second")[1:]]
        assert passes(project.apply(lean(project, verifiers=verifiers, secrets=["TOKEN"], terminal="pty")))
        ending = "[the command ended: exit status 0]\n"
        [transcript] = project.requests(node=FIRST)[0]["citations"]
        assert project.read(transcript) == f"$ {steps[0]}\n***\n{ending}$ true\n{ending}"


class TestIndependence:
    def test_the_same_command_is_one_document_whatever_it_prints(self, project):
        result = project.apply(lean(project, verifiers=checking("echo $$", "echo $$", ": third")))
        assert broken(result) == [("independence", "gate")]
        assert [row["weight"] for row in result.data["verify"]["rows"]] == [0.5, 0.5, 1]

    @pytest.mark.parametrize("difference", [{"cwd": "src"}, {"env": {"MODE": "slow"}}])
    def test_another_folder_or_environment_makes_another(self, project, difference):
        assert passes(project.apply(lean(project, verifiers=checking("pwd", {"cmd": "pwd"} | difference))))

    def test_it_is_not_judged_beside_another_failure(self, project):
        result = project.apply(lean(project, verifiers=checking(": same", ": same", "false")))
        assert broken(result) == [("terminal", "verifier/third")]


class TestScore:
    def test_warnings_alone_miss_the_default(self, project):
        verifiers = checking(WARNING, WARNING | {"cmd": "exit 2"})
        result = project.apply(lean(project, verifiers=verifiers))
        assert broken(result) == [("score", "gate")] and result.data["verify"]["score"] == 0.5

    @pytest.mark.parametrize(("threshold", "failures"), [(0.75, []), (0.76, [("score", "gate")])])
    def test_the_threshold_itself_passes(self, project, threshold, failures):
        document = lean(project, verifiers=checking(WARNING, ": second"), passThreshold=threshold)
        assert broken(project.apply(document)) == failures
