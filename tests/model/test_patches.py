from runner.model.patches import split_patch


def test_each_file_of_a_diff_by_git_has_its_name_status_and_counts(project):
    for name in ("gone", "old name", "plain b/x", 'q"é\t'):
        project.write(name, f"{name}\n-- a rule\nthree\n")
    project.commit_all()
    project.shell("git rm -q gone; git mv 'old name' 'new é'")
    project.write("plain b/x", "plain b/x\n++ b/decoy\ndiff --git a/y b/y\nthree\n")
    project.write('q"é\t', "")
    project.write("binary", b"\0")
    patch = project.shell("git add -A; git diff --cached -M")
    files = split_patch(patch)
    assert [(each.path, each.old_path, each.status, each.added, each.removed) for each in files] == [
        ("binary", None, "added", 0, 0),
        ("gone", None, "removed", 0, 3),
        ("new é", "old name", "renamed", 0, 0),
        ("plain b/x", None, "changed", 2, 1),
        ('q"é\t', None, "changed", 0, 3),
    ]
    assert "".join(each.text for each in files) == patch
