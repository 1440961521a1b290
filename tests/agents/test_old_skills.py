"""Skills come from the tree before the change."""

from pathlib import Path

from support.formations import lean, passes, reading

FOLDER = ".agents/skills"


def text(name, body):
    return f"---\nname: {name}\ndescription: About greetings\n---\n{body}\n"


def offered_to_the_verifier(project, **keys):
    """The last word of each skill, as the verifier would read it."""
    project.cue({"verifier": {"run": 'cp -R "$FORMATION_HOME" ../home-then'}})
    assert passes(project.apply(lean(project, title="Greetings", verifiers=reading(), **keys)))
    [request] = project.requests(role="verifier")
    paths = {each["name"]: each["path"] for each in request["input"]["skills"]}
    return {
        name: Path(path.replace(str(project.home), f"{project.home}-then")).read_text().split()[-1]
        for name, path in paths.items()
    }


def test_a_branch_cannot_add_change_or_remove_a_skill(project):
    for name in ("kept", "changed", "removed"):
        project.write(f"{FOLDER}/{name}/SKILL.md", text(name, "old"))
    project.write("elsewhere/SKILL.md", text("linked", "old"))
    (project.workspace / FOLDER / "linked").symlink_to("../../elsewhere")
    project.commit_all()
    project.shell(f"git switch -qc topic; git rm -rq {FOLDER}/removed")
    for name in ("changed", "added"):
        project.write(f"{FOLDER}/{name}/SKILL.md", text(name, "new"))
    project.write("elsewhere/SKILL.md", text("linked", "new"))
    project.commit_all()
    project.write(f"{FOLDER}/untracked/SKILL.md", text("untracked", "new"))

    offered = offered_to_the_verifier(project, base="main", skills={"max": 8})

    assert offered == {"kept": "old", "changed": "old", "removed": "old"}


def test_a_role_cannot_write_a_skill_for_its_verifier(project):
    project.write(f"{FOLDER}/changed/SKILL.md", text("changed", "old"))
    project.commit_all()
    project.write(f"{FOLDER}/mine/SKILL.md", text("mine", "uncommitted"))
    project.write("../new.md", text("added", "new"))
    edit = f"cd {FOLDER}; echo new >> changed/SKILL.md; mkdir added; cp $TEST_ROOT/new.md added/SKILL.md"

    assert offered_to_the_verifier(project, modify=edit) == {"changed": "old", "mine": "uncommitted"}


def test_without_git_a_changed_skill_is_left_out(project):
    for name in ("kept", "changed"):
        project.write(f"{FOLDER}/{name}/SKILL.md", text(name, "old"))

    offered = offered_to_the_verifier(project, modify=f"echo new >> {FOLDER}/changed/SKILL.md")

    assert offered == {"kept": "old"}
