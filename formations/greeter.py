"""The agent of command-agent.yaml, and a starting point for your own: one request in, one receipt out."""

import json
import os
import sys
from pathlib import Path

FINDINGS = {
    "split": "There is one part: greeting.txt holds the greeting, as reading it will show.",
    "path": "Write the file directly. A template would be more than one line needs.",
    "adversarial": "The approach holds if the encoding and the line end are fixed.",
    "plan": "Write UTF-8 and end with a newline, which answers both attacks.",
    "isolate": "Nothing needs installing, and no other file may change.",
    "modify": "Wrote greeting.txt.",
}
ATTACKS = [
    {"target": "the encoding", "failure_mode": "a greeting in Chinese is garbled under a Latin-1 locale"},
    {"target": "the last line", "failure_mode": "without a newline, `read` in a shell loop drops it"},
]


def main() -> None:
    request = json.load(sys.stdin)
    role, greeting = request["role"], os.environ["INPUT_GREETING"]
    receipt = {"role": role, "verdict": "pass", "findings": [FINDINGS.get(role)]}
    if role == "adversarial":
        receipt["attacks"] = ATTACKS
    elif role == "modify":
        Path("greeting.txt").write_text(greeting + "\n", encoding="utf-8")
    elif role == "verifier":
        texts = {path: Path(path).read_text(encoding="utf-8") for path in request["citations"]}
        receipt["verdict"] = "pass" if all(greeting in text for text in texts.values()) else "fail"
        receipt["findings"] = [f"{path} reads: {text.strip()}" for path, text in texts.items()]
        receipt["evidence"] = list(texts)
        receipt["quotes"] = [{"doc": path, "quote": text} for path, text in texts.items()]
    print(json.dumps(receipt))


if __name__ == "__main__":
    main()
