"""Commands about documents. None of them runs anything."""

import json

import click

from runner.cli import options
from runner.cli.options import json_option
from runner.cli.printer import complain, out
from runner.kinds import KINDS
from runner.model.errors import InvalidDocument, Refused


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@options.input_option
@options.agent_option
def validate(files: tuple[str, ...], inputs: tuple[str, ...], agent: str | None) -> int:
    """Check documents without running them."""
    from runner.service.runs.loader import load

    code = 0
    for file in files:
        try:
            loaded = load(options.caller(), file, options.read_inputs(inputs), agent, need_inputs=False)
        except Refused as error:
            complain(str(error) if isinstance(error, InvalidDocument) else f"runner: {error}")
            code = error.exit_code
        else:
            for warning in loaded.warnings:
                complain(warning.as_warning())
            out().text(f"{file}: a valid {loaded.procedure.document.kind}")
    return code


@click.command()
@click.argument("file")
@click.option(
    "--format", "form", type=click.Choice(["text", "json", "mermaid", "dot", "jobs"]), default="text"
)
@options.input_option
@options.agent_option
@options.policy_option
@json_option
def plan(
    file: str, form: str, inputs: tuple[str, ...], agent: str | None, policy_ref: str | None, as_json: bool
) -> None:
    """Show the graph that would run, with its commands and limits.

    `--format jobs` lists the parts of a gate, for `apply --only`.
    """
    from runner.cli import diagrams
    from runner.service.runs.loader import load

    procedure = load(
        options.caller(), file, options.read_inputs(inputs), agent, policy_ref, need_inputs=False
    ).procedure
    if form == "jobs":
        out().text(json.dumps(procedure.part_names()))  # one line, as a CI job's output must be
    elif as_json or form == "json":
        out().json(diagrams.as_json(procedure))
    else:
        drawing = {"text": diagrams.as_text, "mermaid": diagrams.as_mermaid, "dot": diagrams.as_dot}[form]
        out().text("\n".join(drawing(procedure)))


@click.command()
@click.argument("kind", type=click.Choice([*KINDS, "state", "receipt", "gate", "memorial"]))
def schema(kind: str) -> None:
    """Print the JSON Schema of a document, or of a result file."""
    from runner.document import schemas

    out().json(schemas.schema(kind))


@click.command()
@click.argument("name", required=False)
@json_option
def templates(name: str | None, as_json: bool) -> None:
    """List the edict templates, or print one."""
    from runner.service.setup import catalogue

    printer = out()
    if as_json:
        printer.json(catalogue.template(name) if name else catalogue.templates())
    elif name:
        printer.write(catalogue.template(name)["source"], "utf-8")
    for each in () if as_json or name else catalogue.templates():
        printer.line(
            printer.paint(each["name"], "strong"), f" {each['chinese']}", " (read-only)" * each["readOnly"]
        )
        printer.text(f"  {each['description'].strip()}")
        printer.line(printer.paint(f"  {each['command']}", "dim"))


@click.command()
@json_option
def ministries(as_json: bool) -> None:
    """List the court's ministries and their bureaus."""
    from runner.service.setup import catalogue

    printer = out()
    if as_json:
        printer.json(catalogue.ministries())
        return
    for ministry in catalogue.ministries():
        printer.line(printer.paint(ministry["id"], "strong"), f" {ministry['chinese']}: {ministry['duty']}")
        for bureau in ministry["bureaus"]:
            printer.text(f"  {bureau['id']} {bureau['chinese']}: {bureau['duty']}")
