"""An ACP agent that does what no well-behaved one can be made to.

It is run as `acp_actor.py PLAN`, a JSON file. Its keys, all optional:

    initialize, session/new, …   the answer to that method: {"result": …} or {"error": …}
    before                       for each method, what to do before answering: a message to send, a
                                 line to print, or the code to exit with

What it receives is appended to PLAN.heard.
"""

import json
import sys

USUAL = {
    "initialize": {"protocolVersion": 1},
    "session/new": {"sessionId": "first"},
    "session/prompt": {"stopReason": "end_turn"},
}


def send(message):
    print(json.dumps({"jsonrpc": "2.0"} | message), flush=True)


def receive():
    line = sys.stdin.readline() or sys.exit()
    with open(sys.argv[1] + ".heard", "a") as log:
        log.write(line)
    return json.loads(line)


def main():
    with open(sys.argv[1]) as file:
        plan = json.load(file)
    while request := receive():
        method = request["method"]
        for deed in plan.get("before", {}).get(method, ()):
            if isinstance(deed, int):
                print("my last words", file=sys.stderr)
                sys.exit(deed)
            print(deed, flush=True) if isinstance(deed, str) else send(deed)
            if isinstance(deed, dict) and "id" in deed:
                receive()
        if "id" in request:
            send({"id": request["id"]} | plan.get(method, {"result": USUAL.get(method, {})}))


if __name__ == "__main__":
    main()
