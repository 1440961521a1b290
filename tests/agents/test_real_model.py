"""`api` against a real model. It tests the plumbing, and takes any verdict and any answer.

Runs only when FORMATION_TEST_MODEL_URL is the address of an OpenAI-compatible server that needs no key.
FORMATION_TEST_MODEL names the model, for a server that cares.
"""

import asyncio
import json
import os

from runner.service.runs.ask import Question

from support.makers import checked_formation


def test_a_real_model_gives_a_receipt_and_answers_a_question_in_the_same_session(project):
    name, address = os.environ.get("FORMATION_TEST_MODEL", "local"), os.environ["FORMATION_TEST_MODEL_URL"]
    agent = {"use": "api", "model": f"openai:{name}", "baseUrl": address}
    # With no steps there is no transcript, whose long name a small model gets lost in copying.
    split = {"agent": agent, "steps": []}

    gate = project.apply(checked_formation(split=split, roleTimeout="5m")).data
    question = asyncio.run(Question(project.caller, "last", "split", "What does src/greet.py print?").ask())

    print(json.dumps({key: gate[key] for key in ("verdict", "failures", "usage")} | question, indent=2))
    assert gate["stages"][0]["verdict"] in ("pass", "warn", "fail"), gate["failures"]
    spent = gate["usage"]["byRole"]["split"]
    assert spent["input"] > 0 and spent["output"] > 0
    assert (question["answer"] or "not empty" in question["error"]) and question["tokens"] > 0
    [history] = project.home.glob("private/*/sessions/*/messages.json")
    assert "Greet by name" in history.read_text() and question["question"] in history.read_text()
