import pytest

from runner.agents.skills import Skill, choose_skills, find_skills

from support.formations import ACTOR, lean, passes, warned


def skill(project, name, description, root=".agents/skills", more=""):
    return project.write(
        f"{root}/{name}/SKILL.md", f"---\nname: {name}\ndescription: {description}\n{more}---\nBody\n"
    )


def chosen(descriptions, topic):
    skills = [Skill(f"s{number}", each, "") for number, each in enumerate(descriptions)]
    return [each.description for each in choose_skills(skills, topic, 4, True)]


@pytest.mark.parametrize(
    ("keys", "offered"),
    [
        ({}, ["both", "personal", "thrift"]),
        ({"max": 1}, ["both", "thrift"]),
        ({"tokenSavers": False}, ["both", "personal"]),
        ({"roots": ["elsewhere"]}, ["apart"]),
        ({"enabled": False}, []),
    ],
)
def test_which_skills_a_role_is_offered(project, keys, offered):
    paths = {
        "both": skill(project, "both", "Run pytest on greetings"),
        "personal": skill(project, "personal", "Write greetings", root="../user/.agents/skills"),
        "thrift": skill(project, "thrift", "Saves tokens"),
        "apart": skill(project, "apart", "About pytest", root="elsewhere"),
        "unrelated": skill(project, "unrelated", "Bake bread"),
        "manual": skill(project, "manual", "Run pytest", more="disable-model-invocation: true\n"),
    }
    document = lean(project, title="Greetings", split=ACTOR | {"steps": [": pytest"]}, skills=keys)
    assert project.apply(document).data["skills"]["perRole"] == {"split": offered}
    brief = project.requests()[0]["brief"]
    assert [name for name, path in paths.items() if str(path.resolve()) in brief] == offered
    assert "Body" not in brief


def test_an_unreadable_skill_is_a_warning(project):
    project.write(".agents/skills/bare/SKILL.md", "No front matter")
    result = project.apply(lean(project, split=ACTOR))
    assert passes(result) and warned(result, "bare/SKILL.md cannot be read")


def test_odd_files(project):
    project.write(
        "skills/windows/SKILL.md", "\ufeff---\r\nname: windows\r\ndescription: >\r\n  a\r\n  b\r\n---\r\n"
    )
    project.write("skills/binary/SKILL.md", b"\xff\xfe")
    project.write("skills/broken/SKILL.md", "---\nname: [\n---\n")
    project.shell("mkdir skills/pipe; mkfifo skills/pipe/SKILL.md")
    skills, warnings = find_skills(project.workspace.glob("skills/*/SKILL.md"))
    assert [(each.name, each.description) for each in skills] == [("windows", "a b")] and len(warnings) == 3


def test_chinese_is_matched_by_pairs_of_characters():
    assert chosen(["编写单元测试", "试用新品"], "修复测试") == ["编写单元测试"]


def test_common_words_are_nothing_shared():
    assert chosen(["Use it for the garden"], "Make the edits for it") == []


def test_two_token_savers_at_most_and_no_lookalikes():
    savers = ["Use fewer tokens", "节省 token", "Token-efficient search"]
    assert chosen(["Stateless token auth", "Execute a token swap", *savers], "nothing") == savers[:2]
