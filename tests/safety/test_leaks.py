"""No content of the user's ignored files reaches a branch."""

import pytest

from support.formations import lean
from support.tasks import FIX, branches, do, with_policy
from support.trees import contents

PASSWORD = "Zq81-made-up-Password"
IGNORED = {
    ".env": f"DEBUG=true\nDB_HOST=db.example.org\nDB_PASSWORD={PASSWORD}\nADMIN_PASSWORD=admin\n"
    "API_KEY=from-the-example\nURL=postgres://app:in-a-url-77@db/app\nOPAQUE=k3j4h5g6f7d8s9a0q1w2e3\n"
    "SKIP_AUTH=true\nDB_PASSWORD_PROD=Summer!24\nMAIL_PASSWORD=three plain words # a comment\n",
    "config/secrets.yml": "mail:\n  token: 'with a space 9'\n",
    "data/people.csv": "name,city\nAda,Turin\n",
    "data/photo.bin": b"\0\1\2\3\4\5\6\7",
}


@pytest.fixture
def secretive(project):
    project.write(".gitignore", "/.env\n/config/secrets.yml\n/data/\n")
    project.write(".env.example", "API_KEY=from-the-example\n")
    project.write("config/app.yml", "debug: false\n")
    for name, content in IGNORED.items():
        project.write(name, content)
    return project


@pytest.mark.parametrize(
    "careless",
    [
        "git mv config settings",
        "cp .env .env.bak",
        "git add -f .env; git commit -qm env",
        "mv data/photo.bin .",
        "cat data/people.csv >> docs/first.md",
        f"echo 'password = \"{PASSWORD}\"' > src/db.py",
        f"printf {PASSWORD} | base64 > secret.yaml",
        "grep ADMIN .env > notes",
        "echo in-a-url-77 > notes",
        "echo k3j4h5g6f7d8s9a0q1w2e3 > notes",
        "echo with a space 9 > notes",
        "echo 'Summer!24' > notes",
        "echo three plain words > notes",
        "tar czf backup.tgz config",
        "python3 -m zipfile -c backup.zip .env",
    ],
)
def test_it_goes_back_to_the_agent_and_its_own_commits_are_dropped(secretive, careless):
    undo = f"git reset -q --hard main; git clean -fdq; {FIX}"
    with_policy(secretive).cue({"modify": [{"run": careless}, {"run": undo}]})
    result = do(secretive)
    assert [each["verdict"] for each in result.data["rounds"]] == ["FAIL", "PASS"]
    assert "no commit may hold their content" in secretive.requests(role="modify")[1]["brief"]
    assert secretive.shell(f"git log --format= --name-only main..{result.data['branch']}") == "src/greet.py\n"
    assert PASSWORD not in secretive.shell("git cat-file --batch-all-objects --batch | tr -cd '[:print:]'")
    assert not any(PASSWORD.encode() in content for content, _ in contents(result.folder).values())


@pytest.mark.parametrize(
    "honest",
    [
        "git mv .env.example env.sample",
        "echo 'DB_PASSWORD=\nDB_HOST=db.example.org\nDEBUG=true\nSKIP_AUTH=true' >> .env.example",
        "echo 'The admin sets from-the-example.' > notes",
        "git mv config settings; echo /settings/secrets.yml >> .gitignore",
        f"echo '' > .gitignore; {FIX}",
    ],
)
def test_what_is_no_secret_passes(secretive, honest):
    with_policy(secretive).cue({"modify": {"run": honest}})
    result = do(secretive, rounds=1)
    assert result.ok
    assert not {*IGNORED, "settings/secrets.yml"} & set(
        secretive.shell(f"git ls-tree -r --name-only {result.data['branch']}").split()
    )


def test_a_secret_is_known_as_it_was_when_the_task_began(secretive):
    with_policy(secretive).cue({"modify": [{}, {"run": "cp .env notes"}]})
    do(secretive, rounds=1)
    secretive.write(".env", "DB_PASSWORD=another-one-1\n")
    assert not secretive.resume(start="modify").ok and branches(secretive) == ["main"]


def test_any_other_run_in_a_worktree_stops_without_a_branch(secretive):
    secretive.write("doc.yaml", lean(secretive, modify="mv config settings", worktree=True))
    secretive.commit_all()
    result = secretive.apply()
    assert "settings/secrets.yml is a copy of config/secrets.yml" in result.data["reason"]
    assert (result.status, branches(secretive)) == ("stopped", ["main"])
