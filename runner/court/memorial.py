"""memorial.json: a court's result."""

from msgspec.structs import asdict

from runner.court.charges import charges
from runner.court.deliberation import Deliberation, round_of
from runner.court.events import ChangeRecorded, Rescript, Stalled
from runner.court.reports import failed_steps, ministry_reports, node_status, text_given
from runner.court.routes import undelivered
from runner.court.state import CourtState
from runner.court.transitions import Phase
from runner.court.verdict import findings, verdict
from runner.engine import receipt
from runner.model import events as ev
from runner.model.budget import RUN
from runner.model.clock import timestamp
from runner.model.codec import Json
from runner.model.roster import OFFICES
from runner.model.state import Attempt, State
from runner.model.status import Outcome, Status


def memorial(state: State) -> Json:
    court, rescript = CourtState(state), state.last(Rescript)
    reports, final = ministry_reports(court), court.reply("reconcile")
    deliberation, change = Deliberation(court), state.last(ChangeRecorded)
    return receipt.heading(state) | {
        "phase": (Phase.CLOSED if state.status.finished else court.phase or Phase.TRIAGE).value,
        "edict": court.charter.edict,
        "triage": court.reply("triage"),
        "orders": list(map(asdict, deliberation.accepted)),
        "proposed": list(map(asdict, deliberation.proposed)),
        "drafts": [
            {"node": node.id, "round": round_of(node), "orders": reply["orders"]}
            for node in court.nodes("draft", "merge")
            if (reply := court.reply(node.id))
        ],
        "reviews": list(map(asdict, deliberation.reviews)),
        "approval": {"approved": rescript.approved, "note": rescript.note} if rescript else None,
        "ministries": reports,
        "censorate": _censorate(court),
        "memorial": final["memorial"] if final else text_given(court, "memorial", "memorial"),
        "verdict": verdict(court),
        "findings": list(map(asdict, findings(court))),
        "reviewed": change.description if change else None,
        "unreconciled": None if final else text_given(court, "reconcile", "memorial"),
        "decisions": _decisions(final or {}, court.reply("memorial") or {}),
        "failedSteps": [
            step | {"office": office} for office in OFFICES for step in failed_steps(court, office)
        ],
        "violations": court.violations,
        "restore": [_restore(each) for each in state.all(ev.Restored)],
        "changed": court.changed,
        "warnings": [each.text for each in state.all(ev.Warned)],
        "timeline": _timeline(state),
        "stalls": [_stall(each) for each in state.all(Stalled)],
        "treasury": _treasury(state),
        "integrity": _integrity(court, reports),
        "resume": receipt.resume_record(state),
        "reopens": state.started.reopens,
    }


def _decisions(final: Json, draft: Json) -> list[str]:
    """Those of the draft count, unless the final memorial gives its own list, even an empty one."""
    given = draft.get("decisions") if final.get("decisions") is None else final["decisions"]
    return given or []


def _censorate(court: CourtState) -> Json | None:
    if "censor" not in court.state.nodes:
        return None
    return {
        "status": node_status(court, "censor"),
        "impeachments": [asdict(charge) | {"stands": charge.stands} for charge in charges(court)],
        "summary": text_given(court, "censor", "summary"),
        "cleared": (court.reply("censor") or {}).get("cleared") or [],
        "error": court.failure("censor"),
    }


def _restore(restore: ev.Restored) -> Json:
    lists = {key: list(getattr(restore, key)) for key in ("restored", "failed", "created")}
    return lists | {"saved": restore.saved}


def _stall(stall: Stalled) -> Json:
    return {
        "node": stall.node,
        "at": timestamp(stall.at),
        "action": stall.action,
        "office": stall.office,
        "advice": stall.advice,
        "files": list(stall.files),
    }


def _timeline(state: State) -> list[Json]:
    unfinished = "running" if state.status is Status.RUNNING else Outcome.STOPPED.value
    return [
        {
            "node": attempt.node,
            "role": state.nodes[attempt.node].role,
            "office": state.nodes[attempt.node].office,
            "status": attempt.outcome.value if attempt.outcome else unfinished,
            "at": timestamp(attempt.events[0].at),
            "durationMs": round(attempt.seconds * 1000),
            "tokens": attempt.usage.total if attempt.usage else None,
            "adviceTokens": _advice_tokens(attempt),
            "superseded": attempt.superseded,
        }
        for attempt in state.attempts
        if attempt.ran
    ]


def _advice_tokens(attempt: Attempt) -> dict[str, int]:
    """The part of the attempt's tokens that each adviser used."""
    tokens: dict[str, int] = {}
    adviser = None
    for event in attempt.events:
        if isinstance(event, ev.TurnStarted):
            adviser = event.speaker if event.role == "escalate" else None
        elif isinstance(event, ev.UsageReported) and adviser:
            tokens[adviser] = tokens.get(adviser, 0) + event.usage.total
    return tokens


def _treasury(state: State) -> Json:
    return {
        "budget": state.budget.total,
        "used": state.spent.get(RUN),
        "carried": state.started.carried,
        "unreported": receipt.unreported(state),
        "byMinistry": {name: used for name, used in state.spent.items() if name != RUN},
        "quotas": state.budget.quotas,
        "redlines": state.budget.redlines,
        "alerts": [
            {"kind": each.kind, "account": each.account, "text": each.text, "at": timestamp(each.at)}
            for each in state.all(ev.Alerted)
        ],
    }


def _integrity(court: CourtState, reports: dict[str, Json]) -> Json:
    # What `checks` derives was never checked against a schema.
    by_agents = [attempt for attempt in court.state.attempts if attempt.all(ev.TurnStarted)]
    replies = [each for attempt in by_agents for each in attempt.all(ev.Replied)]
    firsts = [each for each in replies if each.ending is ev.Ending.REPLIED and not each.repaired]
    repairs = [each.valid is not None for each in replies if each.repaired]
    statuses = [report["status"] for report in reports.values()]
    return {
        "decree": bool(court.orders()),
        "ministers": {
            "reported": statuses.count("done"),
            "failed": statuses.count("failed"),
            "total": len(statuses),
        },
        "censor": court.reply("censor") is not None,
        "reconcile": court.reply("reconcile") is not None,
        "schema": {
            "checked": len(firsts),
            "failed": sum(bool(each.faults) for each in firsts),
            "repaired": repairs.count(True),
            "repairedFailed": repairs.count(False),
        },
        "partial": bool(undelivered(court)),
    }
