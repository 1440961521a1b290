"""What the pages are drawn from."""

from runner.model.budget import BudgetChange
from runner.panel import budget, chart, figures, history, seals
from runner.panel.context import PanelContext
from runner.service.runs import control


def loaded(project):
    return PanelContext(project.caller).load("last")


def cards_of(project):
    return chart.cards(project.status().data, history.timeline(loaded(project)))


def test_cards_tell_failures_charges_and_tokens(project):
    project.cue(
        {
            "review": [{"set": {"accept": False, "opinions": ["no"]}}, {}],
            "war/assign": {"set": {"tasks": [{"bureau": "maps", "task": "look"}]}, "tokens": 5},
            "war/maps": {"exit": 1},
            "war/report": {"tokens": 7},
            "censor": {"set": {"impeachments": [{"ministry": "war", "charge": "untrue"}]}},
        }
    )
    result = project.apply(project.court(ministries=["war"], bureaus=True))
    cards = cards_of(project)
    statuses = [cards[name].status for name in ("chancellery", "war", "war/maps", "war/armoury", "works")]
    assert statuses == ["done", "done", "failed", "idle", "idle"]
    assert (cards["war"].tokens, cards["war/maps"].tokens, cards["works"].milliseconds) == (12, None, None)
    assert (cards["chancellery"].badges, cards["war"].badges) == ((("1 veto", True),), (("1 charge", True),))
    assert (result.status, seals.of_court(result.data)) == ("partial", None)


def test_a_stall_is_badged(project):
    project.cue({"triage": {"hang": True}})
    project.apply(project.court(stallThreshold="100ms", maxStallRetry=1, escalationMax=0))
    assert cards_of(project)["triage"].badges == (("2 stalls, rolled back", True),)
    lines = history.activity(project.caller.run("last").state())
    assert [line.text for line in lines if "stalled" in line.text] == [
        "stalled; rolled back",
        "stalled; trying again",
    ]


def test_figures_follow_the_archive(project):
    project.cue({"review": {"set": {"accept": False, "opinions": ["no"]}, "tokens": 10}})
    vetoed = project.apply(project.court(reviewRounds=1))
    assert seals.of_court(vetoed.data).word == "Vetoed"
    project.cue({"review": {"tokens": 30}, "war/report": [{"exit": 1}, {}]})
    project.apply(project.court())
    courts, found = figures.by_office(project.caller.home)
    assert (courts, found["chancellery"].outcomes, found["chancellery"].mean_tokens) == (
        2,
        {"vetoed": 1, "done": 1},
        20,
    )
    assert (found["war"].outcomes, found["rites"].mean_ms) == ({"failed": 1}, None)
    project.resume()
    assert figures.by_office(project.caller.home)[1]["war"].outcomes == {"done": 1}


def test_the_timeline_leaves_out_pauses(project):
    project.apply({"steps": ["true", "test -e go"]})
    project.write("go", "")
    project.resume()
    rows = history.timeline(loaded(project))
    assert [(row["status"], row["superseded"]) for row in rows] == [
        ("done", False),
        ("failed", True),
        ("done", False),
    ]
    assert abs(rows[2]["offsetMs"] - rows[0]["durationMs"] - rows[1]["durationMs"]) <= 2


def test_a_ministry_takes_the_default_red_line(project):
    project.cue({"war/report": {"tokens": 60}, "works/report": {"exit": 1}})
    project.apply(project.court(quotas={"war": 100, "works": 100}))
    control.set_budget(project.caller, "last", BudgetChange(redlines={"_default": 50}))
    accounts = budget.accounts(loaded(project).state, by_ministry=True)
    assert [account.id for account in accounts if account.is_alarming] == ["war"]
