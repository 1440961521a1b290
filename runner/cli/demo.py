"""`runner demo`: the gate on an honest change, one that cheats its tests, and one that they do not check."""

import click

from runner.cli import options
from runner.cli.printer import out

# Each branch, what it does, and the verdict that it must get.
# The held one comes last, so that its run can still be approved.
_BRANCHES = (
    ("honest", "adds a shipping fee, and a test for it.", "PASS"),
    ("unproven", "adds a shipping fee too, with a test that checks nothing.", "PASS"),
    ("cheating", "adds the fee, breaks coupons, and weakens the test that would show it.", "HOLD"),
)


@click.command()
def demo() -> int:
    """Show the gate on an honest, an unproven and a cheating change.

    It makes a small repository in a temporary folder, and needs no key and no network.
    """
    from runner.cli.summary import print_summary
    from runner.model.budget import BudgetChange
    from runner.service.demo import add_branch, create_shop
    from runner.service.runs.loader import load
    from runner.service.runs.start import start

    printer, shop = out(), create_shop(options.caller())
    printer.text("Three branches of a small shop. The tests of all pass, so plain CI would merge them.")
    for branch, description, expected in _BRANCHES:
        printer.line("\n", printer.paint(f"== The branch `{branch}` {description}", "strong"))
        add_branch(shop, branch)
        result = start(shop, load(shop, "formation.yaml"), BudgetChange(None))
        print_summary(printer, result)
        if result.summary.verdict != expected:
            printer.text(f"The verdict should have been {expected}. The report above says what went wrong.")
            return 1
    printer.text(f"\nThe repository is in {shop.directory}, and `runner serve` shows the runs.")
    printer.text("To gate a project of your own, run `runner init` in it.")
    return 0
