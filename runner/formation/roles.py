"""The roles of a formation, in their fixed order."""

STAGES = ("split", "path", "plan", "isolate", "modify", "work")
WRITERS = ("isolate", "modify", "work")
ADVERSARY, SUB, VERIFIER, GATE = "adversarial", "adversarial-sub", "verifier", "gate"
FINAL = "adversarial/final"  # a node of the adversary's role
ADVERSARY_ROLES = (ADVERSARY, SUB)

DUTIES = {
    "split": "Break the task into parts, each with a way to tell that it is done.",
    "path": "Read the code and choose an approach; name the alternatives.",
    ADVERSARY: "Try to break the chosen approach before work begins.",
    SUB: "Settle one question that the adversary could not.",
    "plan": "Turn the approach into ordered edits, and answer each attack.",
    "isolate": "Prepare: install what is needed, record the baseline, name what must stay untouched.",
    "modify": "Make the edits.",
    "work": "Build and run the result, and fix what that shows.",
    VERIFIER: "Judge the result against the task, from your own evidence.",
}
