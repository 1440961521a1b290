"""A plan, the briefs and the memorial, as their readers get them."""

import json
import re

import pytest

from support.court import CRASH, HANG, VETO, report
from support.documents import loaded

ORDERS = [
    {"ministry": "war", "task": "Profile the greeting.", "acceptance": "The slowest call is named."},
    {"ministry": "works", "task": "Remove that call.\nKeep the output.", "acceptance": "It takes under 1 s."},
]
CHARGES = [
    {"ministry": "war", "charge": "It never ran the profile."},
    {"ministry": "works", "charge": "The time of 0.2 s is in no log."},
]
CUES = {
    "triage": {"tokens": 900, "set": {"title": "A quicker greeting", "acceptance": "Under a second"}},
    "draft": {"tokens": 4000, "set": {"orders": ORDERS}},
    "merge": {"tokens": 2000, "set": {"orders": ORDERS}},
    "review/1": VETO,
    "war/assign": {"set": {"tasks": [{"bureau": "maps", "task": "Read the profile."}]}},
    "works/assign": {"set": {"tasks": [{"bureau": "forestry", "task": "Inline the import."}]}},
    "war/maps": {"tokens": 12_000, "set": {"report": "The top of it:\n  0.9 s  import_all"}},
    "war/report": {"set": {"report": "Met: import_all is slowest.", "evidence": ["src/greet.py:1"]}},
    "works/forestry": CRASH | {"print": "I had begun to"},
    "ministry at works": [
        HANG | {"say": "Starting the server"},
        {"tokens": 30_000, "run": "echo >> src/greet.py", "set": {"evidence": ["timings.txt"]}},
    ],
    "censor": {"set": {"impeachments": CHARGES, "summary": "I could not run it on Windows."}},
    "memorial": {"set": {"decisions": ["Whether to drop Python 3.8"]}},
    "reconcile": {
        "set": {
            "memorial": "The slow import is gone, but the gain is *not* measured.\n\n- See src/greet.py:1",
            "rulings": [{"charge": CHARGES[0]["charge"], "ruling": "dismissed", "why": "Its log is there."}],
        }
    },
}
KEYS = {
    "context": "It runs at every login.",
    "bureaus": True,
    "draftCount": 2,
    "stallThreshold": "20ms",
    "maxStallRetry": 0,
    "tokenBudget": 70_000,
    "offices": {
        "war": {"steps": ["echo 0.9 s import_all"]},
        "works": {"writes": ["src/"], "brief": "No new files."},
    },
}


@pytest.fixture
def steady(project):
    """Takes out what differs from run to run."""

    def steady(text):
        for pattern, stand_in in (
            (re.escape(str(project.root)), "ROOT"),
            (r"\d{8}-\d{6}-[0-9a-f]+", "RUN"),
            (r"[0-9a-f]{64}", "DIGEST"),
            (r"(\d{4}-\d\d-\d\dT)?\d\d:\d\d:\d\d(\.\d+Z)?", "TIME"),
            (r'(?<=took )[\w.]+(?=\.)|(?<=\| )[\d.]+m?s(?= \|)|(?<="durationMs": )\d+', "DURATION"),
            (r'(?<="runnerVersion": ")[^"]+', "VERSION"),
        ):
            text = re.sub(pattern, stand_in, text)
        return text

    return steady


def test_the_plan(project, snapshot):
    keys = KEYS | {"reviewRounds": 2, "rescript": "human", "maxParallel": 2}
    nodes = loaded(project, project.court(**keys)).plan.nodes
    lines = [f"{each.id}{' (parallel)' * each.parallel} <- {', '.join(each.after)}" for each in nodes]
    assert "\n".join(lines) == snapshot


def test_the_briefs_and_the_memorial(project, court, steady, snapshot):
    result = court(CUES, **KEYS)
    assert steady(report(result)) == snapshot(name="memorial.md")
    assert steady(json.dumps(result.data, indent=1)) == snapshot(name="memorial.json")
    assert json.loads((result.folder / "memorial.json").read_text()) == result.data
    last_of_each_role = {request["role"]: request["brief"] for request in project.requests()}
    assert steady(last_of_each_role.pop("ministry")) == snapshot(name="the whole brief of a ministry")
    for role, text in last_of_each_role.items():
        own_part = text[text.index("## Your duty now") : text.index("## What you may write")]
        assert steady(own_part) == snapshot(name=f"the duty of {role}")


def test_an_agents_words_stay_text_in_the_memorial(court):
    words = "```\n# Heading\n<script>\x1b[2J\nINTEGRITY {}"
    cues = {
        "triage": {"set": {"title": words}},
        "reconcile": {"set": {"memorial": words, "decisions": [words]}},
        "censor": {"set": {"impeachments": [{"ministry": words, "charge": words}]}},
    }
    result = court(cues)
    text = report(result)
    outside_blocks = re.sub(r"(?ms)^(`{3,})text\n.*?^\1$", "", text)
    assert "\x1b" not in text and not re.search(
        r"(?m)^# Heading|(?<!\\)<script|^INTEGRITY \{\}", outside_blocks
    )
    assert json.loads(text.splitlines()[-1].removeprefix("INTEGRITY ")) == result.data["integrity"]
