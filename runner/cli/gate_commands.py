"""Commands that check and sign a gate's verdicts."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from runner.cli import options
from runner.cli.options import json_option
from runner.cli.printer import Printer, out, style_of
from runner.model.text import one_line

if TYPE_CHECKING:
    from runner.service.verification.verify import Verification

_folder_argument = click.argument("run", metavar="RUN|FOLDER")
_PROBLEMS_SHOWN = 20
_UNSIGNED = (
    "No signature was checked, so this shows consistency, not authorship: anyone can write a folder that "
    "agrees with itself. See `runner attest` and --key."
)


@click.command()
@_folder_argument
@click.option(
    "--workspace",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="Also check that DIR is the tree that was verified.",
)
@click.option("--key", metavar="PUBLIC", type=Path, help="Require a signature by this key (PEM).")
@json_option
def verify(run: str, workspace: Path | None, key: Path | None, as_json: bool) -> int:
    """Recompute a formation's gate from its journal and evidence."""
    from runner.cli.hosted import printer_for
    from runner.service.verification.verify import find_folder
    from runner.service.verification.verify import verify as verify_run

    printer = printer_for(sys.stdout)
    found = verify_run(find_folder(options.caller(), run))
    signed = same_tree = None
    if key:
        from runner.service.verification.attestation import signature_problems

        problems = list(signature_problems(found, key))
        found, signed = found.also(problems), found.consistent and not problems
    if workspace and found.gate:
        from runner.service.verification.verified_tree import tree_problems

        problems = list(tree_problems(options.caller(), found, workspace))
        found, same_tree = found.also(problems), not problems
    if as_json:
        note = None if key else _UNSIGNED
        printer.json(found.as_json() | {"signed": signed, "sameTree": same_tree, "note": note})
    else:
        _print_findings(printer, found)
        if same_tree:
            printer.text(f"{workspace} is the tree that was verified.")
        if signed or not key:
            printer.text(f"Signed by the holder of {key}." if key else _UNSIGNED)
        _print_verdict(printer, found)
    return 0 if found.passed else 1


def _print_findings(printer: Printer, found: "Verification") -> None:
    if gate := found.gate:
        printer.line(
            printer.paint(one_line(gate["title"]), "strong"),
            printer.paint(f"  {one_line(gate['id'])}", "dim"),
        )
        for name, digest in gate["subject"].items():
            if digest:
                printer.line(printer.paint(f"  {name:13}{one_line(str(digest))}", "dim"))
        for failure in gate["failures"]:
            what = one_line(f"at {failure['node']}: {failure['what']}", 1000)
            printer.line(printer.paint(f"rule {failure['rule']}", "bad"), " broken ", what)
    for problem in found.problems[:_PROBLEMS_SHOWN]:
        printer.line(printer.paint("mismatch", "bad"), " ", one_line(problem, 1000))
    if len(found.problems) > _PROBLEMS_SHOWN:
        printer.text(f"and {len(found.problems) - _PROBLEMS_SHOWN} more, which --json lists")


def _print_verdict(printer: Printer, found: "Verification") -> None:
    """The word PASS is never printed with a mismatch, since a reader might see only that word."""
    if not found.consistent:
        printer.line(printer.paint("NOT CONSISTENT", "bad"))
    elif found.verdict:
        printer.line(
            printer.paint(f"GATE {found.verdict}", style_of(found.verdict)), ", recomputed and consistent"
        )
    elif found.gate and "part" in found.gate:
        printer.line(
            printer.paint("NO VERDICT", "busy"), f": this is only the part {one_line(found.gate['part'])}"
        )
    else:
        printer.line(printer.paint("NO VERDICT", "busy"), ": the run was stopped before its gate")


@click.command()
@_folder_argument
@click.option("--key", metavar="KEY", type=Path, required=True, help="The private key to sign with (PEM).")
def attest(run: str, key: Path) -> None:
    """Sign a formation's verdict as an in-toto statement."""
    from runner.service.verification import attestation
    from runner.service.verification.verify import find_folder

    folder = find_folder(options.caller(), run)
    signed = attestation.attest(options.caller(), folder, key)
    out().text(f"Signed the verdict {signed.verdict}: {folder.path / attestation.ATTESTATION}")
