"""The sections of gate.json about the change, its tests, its rounds and its parts."""

from dataclasses import asdict, fields

from runner.formation import rounds, test_results
from runner.formation.events import ChangeMeasured, Merged
from runner.formation.gate_facts import GateFacts
from runner.formation.rule import Failure
from runner.formation.verdict import Verdict, decide
from runner.model.codec import Json, encode
from runner.suites.findings import Counts, FindingKind


def failure_json(failure: Failure) -> Json:
    message = f"{failure.what} {failure.advice}"
    return failure._asdict() | {"message": message, "paths": list(failure.paths)}


def change_section(facts: GateFacts) -> Json:
    measured = facts.state.last(ChangeMeasured)
    if measured is None:
        return {}
    change = {
        "base": measured.base,
        "fork": measured.fork,
        "commit": measured.commit,
        "branch": measured.branch,
        "diff": measured.diff,
        "files": list(map(asdict, measured.files)),
    }
    return {"change": change}


def tests_section(facts: GateFacts) -> Json:
    if not facts.policy.tested:
        return {}
    judgements = test_results.judgements(facts)
    findings, failed, proven = [], [], list[str]()
    for name, judgement in judgements.items():
        findings += [encode(each) | {"verifier": name, "holds": each.holds} for each in judgement.findings]
        failed += [asdict(test) | {"verifier": name} for test in judgement.failed]
        proven += judgement.proven
    findings.sort(key=lambda finding: list(FindingKind).index(finding["kind"]))
    counts = {
        count.name: sum(getattr(each.counts, count.name) for each in judgements.values())
        for count in fields(Counts)
    }
    section: Json = {"tests": {"findings": findings, "failed": failed, "proven": proven, "counts": counts}}
    if hold := test_results.hold_of(facts):
        section["hold"] = {
            "digest": hold.digest,
            "approved": hold.approved,
            "by": hold.ruling.by if hold.ruling else None,
            "note": hold.ruling.note if hold.ruling else None,
        }
    return section


def rounds_section(facts: GateFacts, verdict: Verdict | None, failures: list[Failure]) -> Json:
    decided = [*map(decide, rounds.earlier_rounds(facts)), (verdict, failures)]
    return {
        "rounds": [
            {"verdict": encode(each), "failures": list(map(failure_json, broken))} for each, broken in decided
        ]
    }


def parts_section(facts: GateFacts) -> Json:
    if facts.part:
        return {"part": facts.part}
    if merged := facts.state.last(Merged):
        return {"parts": [{"name": part.name, "id": part.run, "seal": part.seal} for part in merged.parts]}
    return {}
