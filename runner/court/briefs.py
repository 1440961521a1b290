"""What each office is told."""

from dataclasses import asdict

from runner.agents.protocol import Turn
from runner.court.compile import Post
from runner.court.contracts import reply_schema
from runner.court.docket import Docket, round_of
from runner.court.facts import Rescript
from runner.court.reports import bureau_reports, ministry_reports, text_given
from runner.engine.briefing import offer_skills, rights, step_facts
from runner.engine.rendering import render
from runner.engine.run import Run
from runner.model import events as ev
from runner.model.codec import Json
from runner.model.globs import Scope
from runner.model.plan import Node
from runner.model.roster import MINISTRIES, OFFICES, ministry_of


def brief_for(run: Run, node: Node, role: str, office: str, post: Post, scope: Scope, extra: Json) -> Turn:
    """`role` and `office` differ from the node's own when another office is asked for advice."""
    docket = Docket(run.state)
    charter, ministry = docket.charter, ministry_of(office)
    bureaus = [each.id.partition("/")[2] for each in MINISTRIES[ministry].bureaus] if ministry else []
    facts = {
        "edict": charter.edict,
        "context": charter.context,
        "instructions": post.brief,
        "steps": step_facts(run, run.state.current.get(f"{office}/steps")),
        **({"bureaus": bureaus} if role == "assign" else {}),
        **({} if role == "escalate" else _facts(docket, node)),
        **extra,
    }
    schema = reply_schema(role, charter.ministries, bureaus)
    brief = render(
        "runner.court",
        "brief.md.j2",
        **facts,
        role=role,
        office=OFFICES[office],
        roster=OFFICES,
        most_bureaus=charter.bureaus_per_ministry,
        rights=rights(run, scope),
        skills=offer_skills(run, node.id, OFFICES[office].duty),
        folder=run.folder.path,
        schema=schema,
    )
    return Turn("work", brief, schema, (), facts)


def _facts(docket: Docket, node: Node) -> Json:
    if node.role in ("draft", "merge", "review"):
        return _deliberation(docket, node)
    if node.role == "triage":
        return {}
    ministry, rescript = ministry_of(node.office), docket.state.last(Rescript)
    facts: Json = {
        "orders": list(map(asdict, docket.orders(ministry))),
        "note": rescript.note if rescript else None,
    }
    if ministry is None:
        return facts | _closing(docket, node)
    tasks, kept = docket.tasks(ministry)
    if node.role == "bureau":
        return facts | {"task": tasks[node.id]}
    if node.role == "ministry":
        reports = [{"bureau": name, **report} for name, report in bureau_reports(docket, ministry).items()]
        return facts | {"reports": reports, "unassigned": kept}
    return facts


def _deliberation(docket: Docket, node: Node) -> Json:
    round_, triage = round_of(node), docket.reply("triage") or {}
    vetoes = [review for review in docket.reviews if review.accept is False]
    facts: Json = {
        "triage": {key: triage[key] for key in ("title", "urgency", "acceptance") if triage.get(key)},
        "ministries": list(docket.charter.ministries),
        "scopes": {name: docket.state.nodes[f"{name}/report"].writes for name in docket.charter.ministries},
        # Every veto's, not only the last: a later draft must not bring back what an earlier one mended.
        "opinions": [opinion for review in vetoes for opinion in review.opinions],
    }
    if node.role == "review":
        return facts | {"orders": list(map(asdict, docket.orders_under_review(round_)))}
    facts["vetoed"] = list(map(asdict, docket.orders_under_review(round_ - 1))) if vetoes else []
    return facts | ({"drafts": docket.drafts(round_)} if node.role == "merge" else {})


def _closing(docket: Docket, node: Node) -> Json:
    changed = sorted({path for audit in docket.state.all(ev.Audited) for path in audit.paths})
    facts: Json = {
        "reports": [{"ministry": name, **report} for name, report in ministry_reports(docket).items()],
        "changed": changed,
    }
    if node.role == "reconcile":
        facts["impeachments"] = (docket.reply("censor") or {}).get("impeachments", [])
        facts["censorFailure"] = docket.failure("censor")
        facts["draft"] = text_given(docket, "memorial", "memorial")
    return facts
