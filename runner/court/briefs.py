"""What each office is told."""

from msgspec import Struct
from msgspec.structs import asdict

from runner.agents.protocol import Turn
from runner.court.charges import charges_brought
from runner.court.contracts import reply_schema
from runner.court.deliberation import Deliberation, round_of
from runner.court.events import ChangeRecorded, Rescript, Stalled
from runner.court.offices import OfficeConfig
from runner.court.reports import bureau_reports, ministry_reports, report_of, text_given
from runner.court.settings import CourtSettings
from runner.court.state import CourtState
from runner.engine.brief_parts import rights, step_facts
from runner.engine.context import RunContext
from runner.engine.text_templates import render
from runner.model import events as ev
from runner.model.codec import Json
from runner.model.globs import Scope
from runner.model.plan import Node
from runner.model.roster import MINISTRIES, OFFICES, ministry_of

_REPLY_SHOWN = 2_000
_DIFF_SHOWN = 60_000
# The other roles get only the path of the diff: they work from orders and reports, and it costs tokens.
_READ_THE_DIFF = ("draft", "review", "bureau", "ministry", "censor")


class TurnRequest(Struct, frozen=True):
    """`role` and `office` differ from the node's own when another office is asked for advice."""

    node: Node
    role: str
    office: str


def brief_for(
    run: RunContext,
    call: TurnRequest,
    settings: CourtSettings,
    configs: dict[str, OfficeConfig],
    scope: Scope,
) -> Turn:
    court, office = CourtState(run.state), OFFICES[call.office]
    charter = court.charter
    facts: Json = {"edict": charter.edict, "context": charter.context}
    if call.role == "escalate":
        facts |= _for_adviser(run, call.node)
    else:
        facts |= (
            _for_office(run, call, configs) | _earlier_attempts(court, call.node) | _inputs(court, call.node)
        )
    facts |= _change(run, call.role)
    schema = reply_schema(
        call.role,
        charter.ministries,
        facts.get("bureaus", ()),
        asks_verdict=charter.verdict,
        requires_verdict=charter.fail_on_verdict,
    )
    brief = render(
        "runner.court",
        "brief.md.j2",
        **facts,
        role=call.role,
        office=office,
        roster=OFFICES,
        wants_verdict=charter.verdict,
        max_bureaus=charter.bureaus_per_ministry,
        overlapping=settings.max_parallel > 1,
        rights=rights(run.auditor.watch, scope.writes),
        skills=run.skills.offer(call.node.id, office.duty),
        folder=run.recorder.folder.path,
        schema=schema,
    )
    return Turn("work", brief, schema, (), facts)


def _change(run: RunContext, role: str) -> Json:
    recorded, evidence = run.state.last(ChangeRecorded), run.recorder.folder.evidence
    if recorded is None or recorded.blob is None:
        return {}
    text = evidence.text(recorded.blob, _DIFF_SHOWN + 1) if role in _READ_THE_DIFF else ""
    change = {
        "description": recorded.description,
        "text": text[:_DIFF_SHOWN],
        "cut": len(text) > _DIFF_SHOWN,
        "file": str(evidence.path(recorded.blob)),
    }
    return {"change": change}


def _for_office(run: RunContext, call: TurnRequest, configs: dict[str, OfficeConfig]) -> Json:
    """What the document says to the office. A bureau is bound by what it says to its ministry too."""
    offices = dict.fromkeys([ministry_of(call.office) or call.office, call.office])
    briefs = [brief for office in offices if (brief := configs[office].brief)]
    return {
        "instructions": "\n\n".join(briefs) or None,
        "steps": step_facts(run.steps, run.state.current.get(f"{call.office}/steps")),
    }


def _for_adviser(run: RunContext, node: Node) -> Json:
    court, turn = CourtState(run.state), run.state.current[node.id].all(ev.TurnStarted)[0]
    return {
        "node": node.id,
        "itsBrief": str(run.recorder.folder.evidence.path(turn.brief)),
        "itsWork": _work_given(court, node),
        "itsLastWords": court.replies(node.id)[-1].text[-_REPLY_SHOWN:],
    }


def _work_given(court: CourtState, node: Node) -> list[str]:
    if (ministry := ministry_of(node.office)) is None:
        return []
    task = court.tasks(ministry).by_bureau.get(node.id)
    return [task] if task else [order.task for order in court.orders(ministry)]


def _earlier_attempts(court: CourtState, node: Node) -> Json:
    stalls = court.state.current[node.id].all(Stalled)
    if stalls:
        return {"stalled": True, "advice": [each.advice for each in stalls if each.advice]}
    tried = (each for each in court.state.attempts if each.superseded and each.node == node.id)
    return {"resumed": True} if any(each.all(ev.TurnStarted) for each in tried) else {}


def _inputs(court: CourtState, node: Node) -> Json:
    if node.role == "triage":
        return {}
    if node.role in ("draft", "merge", "review"):
        return _for_deliberation(court, node)
    ministry, rescript = ministry_of(node.office), court.state.last(Rescript)
    facts = {"orders": list(map(asdict, court.orders(ministry))), "note": rescript and rescript.note}
    return facts | (_for_work(court, node, ministry) if ministry else _for_closing(court, node))


def _for_deliberation(court: CourtState, node: Node) -> Json:
    deliberation, round_ = Deliberation(court), round_of(node)
    triage, ministries = court.reply("triage") or {}, court.charter.ministries
    vetoes = [review for review in deliberation.reviews if review.accept is False]
    facts: Json = {
        "triage": {key: triage[key] for key in ("title", "urgency", "acceptance") if triage.get(key)},
        "ministries": list(ministries),
        "scopes": {name: court.state.nodes[f"{name}/report"].writes for name in ministries},
        # Every veto's, not only the last: a later draft must not bring back what an earlier one fixed.
        "opinions": [opinion for review in vetoes for opinion in review.opinions],
    }
    if node.role == "review":
        return facts | {"orders": list(map(asdict, deliberation.orders_under_review(round_)))}
    facts["vetoed"] = list(map(asdict, deliberation.orders_under_review(round_ - 1))) if vetoes else []
    if node.role == "merge":
        facts["drafts"] = deliberation.drafts(round_)
    return facts


def _for_work(court: CourtState, node: Node, ministry: str) -> Json:
    # Which of several overlapping ministries has finished is chance, and no brief should depend on that.
    before = [] if node.parallel else court.ministries[: court.ministries.index(ministry)]
    facts: Json = {"earlier": [{"ministry": name, **report_of(court, name)} for name in before]}
    if node.role == "assign":
        return facts | {"bureaus": [each.id.partition("/")[2] for each in MINISTRIES[ministry].bureaus]}
    tasks = court.tasks(ministry)
    if node.role == "bureau":
        return facts | {"task": tasks.by_bureau[node.id]}
    reports = [{"bureau": name, **report} for name, report in bureau_reports(court, ministry).items()]
    return facts | {"reports": reports, "unassigned": tasks.kept}


def _for_closing(court: CourtState, node: Node) -> Json:
    facts: Json = {
        "reports": [{"ministry": name, **report} for name, report in ministry_reports(court).items()],
        "changed": court.changed,
    }
    if node.role == "reconcile":
        facts["impeachments"] = charges_brought(court)
        facts["censorSummary"] = (court.reply("censor") or {}).get("summary")
        facts["censorFailure"] = court.failure("censor")
        facts["draft"] = text_given(court, "memorial", "memorial")
        facts["decisions"] = (court.reply("memorial") or {}).get("decisions") or []
        if court.charter.verdict:
            draft = court.reply("memorial") or {}
            facts["draftReview"] = {key: draft.get(key) for key in ("verdict", "findings")}
    return facts
