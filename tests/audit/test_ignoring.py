"""The audit and real git agree on which untracked files are ignored."""

import itertools
import random

import pytest

NAMES = ["a", "b", "a.o", "1", "a b", "!c", "#d", "é"]
PARTS = [
    *NAMES[:5],
    "\\!c",
    "\\#d",
    "é",
    "*",
    "*",
    "**",
    "*.o",
    "a*",
    "[ab]",
    "[!a]",
    "[[:digit:]]",
    "a[!x]b",
    "a?o",
]


def rule(chance):
    body = "/".join(chance.choices(PARTS, k=chance.choice([1, 1, 1, 2, 2, 3])))
    return (
        chance.choice(["", "", "", "!", "!", "/", "!/", "#"])
        + body
        + chance.choice(["", "", "", "/", " ", "/ ", "\r", "[a"])
    )


def rules(chance):
    return "".join(f"{rule(chance)}\n" for _ in range(chance.randint(0, 5)))


@pytest.mark.parametrize("seed", range(3))
def test_random_rules(project, scanner, seed):
    chance = random.Random(seed)
    project.shell("rm -r src docs; git init -q")
    for case in range(40):  # side by side, so that git is asked once
        for folders in ("", "a/", "b/", "a/a/", "a/b/"):
            for name in NAMES[2 if folders in ("", "a/") else 0 :]:
                project.write(f"case{case}/{folders}{name}", "")
        for folders in ("", "a/"):
            project.write(f"case{case}/{folders}.gitignore", rules(chance))
    by_git = set(project.shell("git ls-files -z --others --exclude-standard").split("\0")[:-1])
    by_audit = {name for name in scanner(max_files=10_000).scan() if name.startswith("case")}
    for name in itertools.islice(sorted(by_git ^ by_audit), 1):
        case = name.partition("/")[0]
        pytest.fail(
            f"{name}: {project.read(f'{case}/.gitignore')!r}, {project.read(f'{case}/a/.gitignore')!r}"
        )
    assert 500 < len(by_git) < 1400  # the rules hide some, and not all


def test_a_linked_gitignore_counts_for_nothing_as_in_git(project, seen):
    project.shell("echo '*' > ../rules; ln -s ../rules .gitignore")
    assert seen("touch new") == ["new"]
