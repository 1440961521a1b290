"""A `command` agent for the tests: it does its part properly, except where its cues say otherwise.

It is run as `actor.py STAGE`. STAGE/cues.json maps a selector to a cue, or to a list of cues that are
used in order, the last one for good. The most specific selector wins:
`NODE TURN`, `NODE`, `ROLE at OFFICE`, `ROLE`, `any`. A cue's keys take effect in this order:

    tokens   report this many input tokens
    run      run this shell command in the workspace
    hang     never finish
    print    print this instead of a reply
    set      fields to put into the proper reply
    omit     fields to take out of it
    exit     the exit code

Each request is appended to STAGE/user/.cache/requests.jsonl.
"""

import json
import os
import signal
import sys


def formation_reply(request):
    role, node = request["role"], request["node"]
    reply = {"role": role, "verdict": "pass", "findings": [f"words of {node}"]}
    if role == "adversarial":
        reply["attacks"] = [
            {"target": "the greeting", "failure_mode": "an empty name prints a stray comma"},
            {"target": "the output", "failure_mode": "a name outside ASCII raises on Windows"},
        ]
    if role == "verifier":
        reply["evidence"] = request["citations"]
        reply["quotes"] = [{"doc": path, "quote": passage(path)} for path in request["citations"]]
    return reply


def passage(path):
    with open(path, encoding="utf-8-sig") as file:
        return file.read()[-40:]


def court_reply(request):
    role, office, facts = request["role"], request["office"], request["input"]
    if role in ("draft", "merge"):
        names = facts["ministries"]
        return {
            "orders": [{"ministry": n, "task": f"the part of {n}", "acceptance": "it works"} for n in names]
        }
    if role == "assign":
        return {"tasks": [{"bureau": name, "task": f"the part of {name}"} for name in facts["bureaus"]]}
    if role in ("bureau", "ministry"):
        return {"report": f"words of {office}"}
    if role in ("memorial", "reconcile"):
        return {"memorial": f"words of {role}"}
    fixed = {
        "triage": {"kind": "edict"},
        "review": {"accept": True, "opinions": []},
        "censor": {"impeachments": [], "summary": "words of the censorate"},
        "escalate": {"advice": f"advice of {office}"},
    }
    return fixed[role]


def proper_reply(request):
    if request["turn"] == "question":
        return {"answer": f"the answer of {request['node']}"}
    return court_reply(request) if "office" in request else formation_reply(request)


def take_cue(stage, request):
    with open(f"{stage}/cues.json", encoding="utf-8") as file:
        cues = json.load(file)
    node, role = request["node"], request["role"]
    selectors = (f"{node} {request['turn']}", node, f"{role} at {request.get('office')}", role, "any")
    selector = next((each for each in selectors if each in cues), None)
    cue = cues.get(selector, {})
    with open(f"{stage}/user/.cache/requests.jsonl", "a+b", buffering=0) as log:
        if isinstance(cue, list):
            log.seek(0)
            used = [json.loads(line)["selector"] for line in log.read().split(b"\n")[:-1]].count(selector)
            cue = cue[min(used, len(cue) - 1)]
        log.write(json.dumps(request | {"selector": selector}).encode() + b"\n")
    return cue


def main():
    request = json.load(sys.stdin.buffer)
    cue = take_cue(sys.argv[1], request)
    if "tokens" in cue:
        print(json.dumps({"usage": {"input": cue["tokens"], "output": 0}}), flush=True)
    if "run" in cue:
        os.system(f"exec >&2; {cue['run']}")
    if cue.get("hang"):
        signal.pause()
    if "print" in cue:
        print(cue["print"])
    else:
        reply = proper_reply(request) | cue.get("set", {})
        print(json.dumps({key: value for key, value in reply.items() if key not in cue.get("omit", ())}))
    return cue.get("exit", 0)


if __name__ == "__main__":
    sys.exit(main())
