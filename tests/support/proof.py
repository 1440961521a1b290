"""Proof on a `Suite`, and a shop whose tests start in milliseconds."""

import sys
from functools import partial

from runner.proof.judgement import facts_for_tests, judge_proof
from runner.proof.prover import ProofSettings, prove
from runner.proof.record import ProofRecord
from runner.suites.finding_rules import current_finding_revisions
from runner.suites.judgement import judge

from support.gating import branch_off

RUN_TESTS = """\
import sys
from tests import test_shop

tests = [(name, test) for name, test in vars(test_shop).items() if name.startswith("test_")]
failed = False
print(f"1..{len(tests)}")
for number, (name, test) in enumerate(tests, 1):
    try:
        test()
        print(f"ok {number} - {name}")
    except Exception as error:
        failed = True
        print(f"not ok {number} - {name}\\n# {type(error).__name__}: {error}")
sys.exit(failed)
"""
QUICK = f"{sys.executable} -SB -m tests.run"
SHOP = {
    "shop.py": "def total(prices):\n    return sum(prices)\n",
    "tests/run.py": RUN_TESTS,
    "tests/test_shop.py": "import shop\n\n\ndef test_total():\n    assert shop.total([1, 2]) == 3\n",
}
FEE = "\n\ndef fee(weight):\n    return weight * 2\n"


def fee_test(check):
    return f"\n\ndef test_fee():\n    {check}\n"


def proven(suite, holds=False, budget=None, unconfined=None, **options):
    """The proof of the suite's change, and the judgement of its tests."""
    record = suite.record(prove=partial(prove, ProofSettings(holds, budget, unconfined)), **options)
    read = suite.host.evidence.__getitem__
    records = [ProofRecord.load(read(record.proof))]
    proof = judge_proof(records)
    return proof, judge([record], read, current_finding_revisions(), facts_for_tests(records, proof, True))


def statuses(proof):
    return {unit.name: unit.status.value for unit in proof.units}


def gaps(proof):
    return {gap.name: gap.kind.value for gap in proof.gaps}


def shop_verifiers(**keys):
    return [
        {"name": "tests", "tests": {"format": "tap", **keys}, "steps": [QUICK]},
        {"name": "lint", "steps": ["test -s shop.py"]},
    ]


def write_shop(project):
    for name, text in SHOP.items():
        project.write(name, text)


def shop_change(project, code, test="", policy=None, **keys):
    """The shop on `main`, and a branch that adds to its code and its tests."""
    write_shop(project)
    branch_off(project, **{"verifiers": shop_verifiers(**keys)} | (policy or {}))
    project.write("shop.py", SHOP["shop.py"] + code)
    project.write("tests/test_shop.py", SHOP["tests/test_shop.py"] + test)
    project.commit_all()
