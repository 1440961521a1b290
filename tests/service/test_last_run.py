"""`last` is this project's newest run."""

import runner


def run_in(project, folder, **keys):
    project.write(f"{folder}/doc.yaml", {"steps": ["echo ran >>count; false"]} | keys)
    return runner.apply("doc.yaml", cwd=project.workspace / folder, env=project.env).id


def last_in(project, folder):
    (project.workspace / folder).mkdir(exist_ok=True)
    return runner.status("last", cwd=project.workspace / folder, env=project.env).id


def test_resume_never_reaches_another_checkout(project):
    project.shell("git init -q one; cd one; git commit -q --allow-empty -m a; git worktree add -q linked")
    own = run_in(project, "one")
    run_in(project, "one/linked")
    newest = run_in(project, "two")
    assert runner.resume("last", cwd=project.workspace / "one", env=project.env).id == own
    assert [project.read(f"{each}/count").count("ran") for each in ("one", "one/linked", "two")] == [2, 1, 1]
    assert (last_in(project, "one/below"), last_in(project, "no-runs")) == (own, newest)


def test_in_one_checkout_the_nearest_runs_come_first(project):
    project.shell("git init -q mono")
    web, api = run_in(project, "mono/web"), run_in(project, "mono/api")
    run_in(project, "elsewhere")
    assert [last_in(project, each) for each in ("mono/web", "mono", "mono/docs")] == [web, api, api]


def test_a_run_also_belongs_to_its_workspace(project):
    project.write("app/file", "")
    own = run_in(project, "ci", cwd="../app")
    run_in(project, "elsewhere")
    assert last_in(project, "app") == last_in(project, "ci") == own
