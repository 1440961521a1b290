"""A resume never hides a broken rule, nor reuses a verdict on code that has changed."""

import shutil

import pytest

import runner
from runner import Refused

from support.formations import (
    ACTOR,
    ADVERSARY,
    PAUSE,
    broken,
    checking,
    crash,
    lean,
    outlast_the_run,
    passes,
    paused,
    probing,
    ran_again,
    reading,
    warned,
)

FIRST, SECOND = "verifier/first", "verifier/second"
EVERY_ROLE = ["split", "path", "adversarial", "plan", "isolate", "modify", "work", FIRST, SECOND]
FLAKY = 'test -e "$TEST_NOTES/tried" || { touch "$TEST_NOTES/tried"; false; }'
EDIT = "echo '# edited' >> src/greet.py"


def once(command):
    return f'test -e "$TEST_ROOT/once" || {{ touch "$TEST_ROOT/once"; {command}; }}'


def refused(project, words, **options):
    folder = project.status().folder
    before = {path: path.read_bytes() for path in folder.glob("*.json*")}
    with pytest.raises(Refused, match=words):
        project.resume(**options)
    return before == {path: path.read_bytes() for path in folder.glob("*.json*")}


class TestWhatRunsAgain:
    def test_with_no_change_only_the_role_that_failed(self, project):
        first = project.apply(lean(project, modify=EDIT, verifiers=checking(FLAKY, ": second")))
        result = project.resume()
        assert passes(result) and result.id == first.id and ran_again(result) == [FIRST]
        assert (result.data["resume"]["attempts"], result.data["resume"]["changed"]) == (1, [])

    def test_after_a_change_work_and_every_verifier(self, project):
        project.apply(lean(project, modify=EDIT, verifiers=checking("test -e fix", "test ! -e fix")))
        project.write("fix", "")
        result = project.resume()
        assert broken(result) == [("terminal", SECOND)] and ran_again(result) == ["work", FIRST, SECOND]
        assert result.data["resume"]["changed"] == ["fix"]

    def test_after_head_moved_too(self, project):
        project.commit_all()
        project.apply(lean(project, modify=EDIT, verifiers=checking(FLAKY, ": second")))
        project.commit_all()
        assert ran_again(project.resume()) == ["work", FIRST, SECOND]

    def test_where_no_role_wrote_every_role(self, project):
        project.apply(
            lean(project, adversarial=probing("test ! -e fix"), verifiers=checking("test -e fix", ":"))
        )
        project.write("fix", "")
        result = project.resume()
        assert broken(result) == [("terminal", "adversarial")] and ran_again(result) == EVERY_ROLE

    def test_a_verifier_that_judged_anothers_forbidden_write(self, project):
        verifiers = checking(once("touch cheat"), "test -e cheat")
        assert broken(project.apply(lean(project, verifiers=verifiers, maxParallel=1))) == [("writes", FIRST)]
        (project.workspace / "cheat").unlink()
        assert broken(project.resume()) == [("terminal", SECOND)]

    def test_the_adversary_when_its_document_was_mended(self, project):
        project.write("docs/risks.md", project.read("docs/first.md"))
        result = project.apply(lean(project, adversarial=ADVERSARY, modify=EDIT, verifiers=reading()))
        assert broken(result) == [("collision", FIRST)]
        project.write("docs/risks.md", "Risks of its own.\n")
        assert passes(project.resume())

    def test_a_failure_of_the_gate_itself_stays(self, project):
        project.apply(lean(project, verifiers=checking(": same", ": same")))
        assert broken(project.resume()) == [("independence", "gate")]
        assert refused(project, "nobody would read the note", note="please")

    def test_everything_after_a_baseline_that_failed(self, project):
        project.apply(lean(project, watch=["later"]))
        project.write("later/file", "")
        assert passes(project.resume())

    def test_a_tracked_file_stays_watched_when_a_role_untracks_it(self, project):
        project.commit_all()
        project.write(".gitignore", "greet.py\n")
        verifiers = checking(f"{FLAKY}; {EDIT}", ": second")
        project.apply(
            lean(project, modify="git rm -q --cached src/greet.py", verifiers=verifiers, maxParallel=1)
        )
        result = project.resume()
        assert broken(result) == [("writes", FIRST)] and result.data["resume"]["changed"] == []


class TestSendingBack:
    def test_from_gives_that_role_the_failures_their_logs_and_the_note(self, project):
        project.cue({"modify": [{}, {"run": "touch fix"}]})
        verifiers = checking("echo 1 test $((1 + 1)) failures; test -e fix", ": second")
        project.apply(lean(project, modify=ACTOR, work=ACTOR, verifiers=verifiers))
        result = project.resume(start="modify", note="Create the fix")
        assert passes(result) and ran_again(result) == ["modify", "work", FIRST, SECOND]
        first, again = project.requests(node="modify")
        assert first["session"] != again["session"]
        assert all(words in again["brief"] for words in ("Create the fix", "1 test 2 failures", ".log"))
        assert "Create the fix" not in project.requests(node="work")[1]["brief"]

    def test_a_low_score_comes_with_its_reasons(self, project):
        project.cue({FIRST: {"set": {"verdict": "warn", "findings": ["the name is not escaped"]}}})
        project.apply(lean(project, modify=ACTOR, verifiers=reading(), passThreshold=1))
        project.resume(start="modify")
        assert "the name is not escaped" in project.requests(node="modify")[1]["brief"]

    def test_a_verifier_gets_the_note_and_nobodys_words(self, project):
        project.cue({FIRST: [{"set": {"verdict": "fail", "findings": ["earlier words"]}}, {}]})
        project.apply(lean(project, verifiers=reading()))
        result = project.resume(note="Look at the second page")
        assert passes(result) and warned(result, f"In an earlier attempt, {FIRST} broke: verdict")
        brief = project.requests()[1]["brief"]
        assert "Look at the second page" in brief and "earlier words" not in brief

    def test_from_a_later_role_skips_no_failure(self, project):
        project.apply(lean(project, plan="false"))
        assert broken(project.resume(start="work")) == [("terminal", "plan")]


class TestRefusals:
    def test_the_gate_passed(self, project):
        project.apply(lean(project))
        assert refused(project, "succeeded", start="modify")

    def test_the_document_changed(self, project):
        project.apply(lean(project, split="false"))
        project.write("doc.yaml", lean(project, split="true"))
        assert refused(project, "has changed")

    def test_an_unknown_role(self, project):
        project.apply(lean(project, split="false"))
        assert refused(project, "Did you mean 'modify'", start="modfy")

    @pytest.mark.parametrize("name", ["baseline.json", "files.json", "changes-*.json"])
    def test_a_corrupt_checkpoint(self, project, name):
        project.apply(lean(project, modify=EDIT, work="false"))
        [file] = project.home.glob(f"private/*/{name}")
        file.write_text("{}")
        assert refused(project, "missing or corrupt")

    def test_a_missing_checkpoint(self, project):
        project.apply(lean(project, split="false"))
        shutil.rmtree(project.home / "private")
        assert refused(project, "missing or corrupt")

    def test_a_fail_is_not_asked_again_until_something_changes(self, project):
        project.cue({"split": [{"set": {"verdict": "fail"}}, {}]})
        project.apply(lean(project, split=ACTOR))
        project.shell("touch src/greet.py")
        assert refused(project, "Nothing has changed")
        project.shell(EDIT)
        assert passes(project.resume())

    def test_taking_a_forbidden_write_back_is_no_change_either(self, project):
        project.cue({"split": {"run": "touch stray", "set": {"verdict": "fail"}}})
        project.apply(lean(project, split=ACTOR))
        (project.workspace / "stray").unlink()
        assert refused(project, "Nothing has changed")

    def test_a_forbidden_write_until_it_is_taken_back(self, project):
        project.apply(lean(project, modify=once("touch src/allowed docs/stray"), protect=["docs/"]))
        assert refused(project, r"before it: docs/stray\. ", start="modify", note="go on")
        (project.workspace / "docs/stray").unlink()
        result = project.resume()
        assert passes(result) and warned(result, "In an earlier attempt, modify broke: writes")

    def test_back_to_before_the_first_of_two_writers(self, project):
        project.apply(
            lean(
                project, verifiers=checking("echo 1 > docs/first.md", "echo 2 > docs/first.md"), maxParallel=1
            )
        )
        project.write("docs/first.md", "1\n")
        assert refused(project, "docs/first.md")

    def test_a_large_file_that_differs_only_in_the_middle(self, project):
        project.write("large", bytes(300_000))
        poke = once("printf x | dd of=large bs=1 seek=150000 conv=notrunc")
        assert broken(project.apply(lean(project, split=poke, snapshotHashMaxBytes=10_000))) == [
            ("writes", "split")
        ]
        assert refused(project, "before it: large")
        project.write("large", bytes(300_000))
        assert passes(project.resume())


class TestInterruptions:
    def test_a_stop_is_audited_and_resumes_where_it_was(self, project):
        process = paused(project, lean(project, plan=f"{once('touch stray')}; {PAUSE}"))
        gate = runner.stop("last", cwd=project.workspace, env=project.env).data
        assert (process.wait(), gate["verdict"]) == (3, None)
        assert [failure["rule"] for failure in gate["failures"]] == ["writes"]
        assert refused(project, "stray")
        (project.workspace / "stray").unlink()
        result = project.resume()
        assert passes(result) and ran_again(result) == ["plan"]

    def test_a_crash_does_not_launder_a_forbidden_write(self, project):
        command = once("touch src/allowed docs/stray")
        crash(project, lean(project, modify={"steps": [command, PAUSE], "writes": ["src/"]}))
        assert refused(project, r"before it: docs/stray\. ")
        (project.workspace / "docs/stray").unlink()
        result = project.resume()
        assert passes(result) and ran_again(result) == ["modify"] and project.processes() == []


class TestBudget:
    def test_a_spent_budget_pauses_until_it_is_raised(self, project):
        project.cue({"any": {"tokens": 60}})
        result = project.apply(lean(project, split=ACTOR, path=ACTOR, tokenBudget=100))
        assert (result.exit_code, result.data["verdict"], result.data["usage"]["used"]) == (3, None, 120)
        assert refused(project, "--budget") and refused(project, "--budget", budget=120)
        result = project.resume(budget=1000)
        assert passes(result) and "split" not in ran_again(result)
        assert result.data["usage"]["byRole"]["split"]["total"] == 60

    def test_apply_overrides_the_document(self, project):
        project.cue({"any": {"tokens": 60}})
        document = lean(project, split=ACTOR, tokenBudget=50, tokenWarnRatio=0.5)
        result = project.apply(document, budget=100)
        assert passes(result) and warned(result, "60 of the budget of 100")


def test_a_fail_in_the_turn_that_spends_the_budget_is_not_asked_again(project):
    reply = '{"role": "verifier", "verdict": "fail", "findings": ["it loses data"]}'
    project.cue({"verifier": [{"print": reply + '\n{"usage": {"input": 500}}'}, {}]})
    assert project.apply(lean(project, verifiers=reading(), tokenBudget=100)).status == "stopped"
    with pytest.raises(Refused, match="verifier/first said fail"):
        project.resume(budget=10_000)


@pytest.mark.parametrize(
    ("role", "later"),
    [("work", "echo more >> src/greet.py; git commit -qam WIP"), ("isolate", "git commit -q --amend -m WIP")],
)
def test_a_commit_after_a_crash_is_probed_where_no_role_had_written(project, role, later):
    probe = {"cmd": "git log --format=%s", "expect": {"notMatch": "WIP"}}
    document = lean(project, adversarial=probing(probe), **{role: PAUSE})
    project.write("doc.yaml", document)
    project.commit_all()
    crash(project, document)
    outlast_the_run(project)
    project.shell(later)
    assert broken(project.resume()) == [("terminal", "adversarial")]
