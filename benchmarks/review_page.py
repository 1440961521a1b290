"""The panel's review page with a large diff, in Chromium."""

import shutil
import statistics
import timeit
from collections.abc import Iterator

from playwright.sync_api import sync_playwright

from benchmarks.measuring import RUNNER, Bench, Row

LINES = 50_000


def review(bench: Bench) -> Iterator[Row]:
    verifiers = [{"name": name, "steps": [f"echo {name}"]} for name in ("one", "two")]
    bench.write("formation.yaml", {"extends": "builtin:pull-request", "verifiers": verifiers})
    bench.commit()
    for files in (250, 2500):
        for number in range(files):
            lines = (f"value_{line} = compute({number}, 'text')\n" for line in range(LINES // files))
            bench.write(f"module_{files}_{number}.py", "".join(lines))
        bench.commit()
        bench.once([RUNNER, "apply", "formation.yaml", "--input", "base=HEAD~1"])
        with bench.serving([RUNNER, "serve", "--port", "0"]) as address:
            seconds = _until_first_lines(address, bench.rounds)
        work = f"The review page with {LINES:,} lines in {files:,} files, until the first lines show"
        yield Row(work, "", "", seconds * 1000, 1000, unit=" ms")


def _until_first_lines(address: str, rounds: int) -> float:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()

        def load() -> None:
            page.goto(address)
            page.locator(".patch .added").first.wait_for()

        return statistics.median(timeit.repeat(load, number=1, repeat=rounds))
