"""A 5 MB model in Chromium, beside the same keys in C built for this processor.

A key is three suggestions and ghost text. Each message is then learned, as the drop-in does.
"""

import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import cubbylm
from benchmarks.common import PROJECT, ROUNDS, arguments, print_table, read, run
from cubbylm.export.building import export
from tests.browsing import chromium

MESSAGES = 1000
MOST_SLOWDOWN, SPARE_MEMORY = 5, 16e6
_TIMERS = PROJECT / "benchmarks/timers"
_TYPE = "async (lines) => (await import('./keys.mjs')).type(lines)"


class Visit(NamedTuple):
    first: float  # seconds from the fetched bytes to a suggestion
    seconds: float
    sum: int  # of what was offered
    memory: int  # of the WebAssembly module
    growth: int  # of the tab's process, after its garbage is collected


def in_c(folder: Path, lines: list[str]) -> tuple[float, int]:
    seconds, total = run("./keys", input="\n".join(lines), cwd=folder).split()
    return float(seconds), int(total)


def in_chromium(folder: Path, lines: list[str]) -> Visit:
    """In a new browser, so that nothing is compiled yet."""
    with chromium() as browser:
        page = browser.new_page()
        page.route("**/*", lambda it: it.fulfill(path=folder / Path(it.request.url).name))
        page.goto("http://localhost/blank.html")  # the route answers; no server is asked
        # Not fetched, as the debugger that drives the tab would keep a copy of the response there.
        page.set_input_files("input", [folder / "model.cubby", folder / "cubbylm.wasm"])
        tab, whole = page.context.new_cdp_session(page), browser.new_browser_cdp_session()
        processes = whole.send("SystemInfo.getProcessInfo")["processInfo"]

        def held() -> dict[int, int]:
            tab.send("HeapProfiler.collectGarbage")
            page.wait_for_timeout(1000)  # freed pages go back to the system in the background
            return {it["id"]: _own_bytes(it["id"]) for it in processes if it["type"] == "renderer"}

        before, figures, after = held(), page.evaluate(_TYPE, lines), held()
        return Visit(**figures, growth=max(after[each] - before[each] for each in before))


def _own_bytes(process: int) -> int:
    """Resident, and not a file's: the browser's code is shared by every tab."""
    status = Path(f"/proc/{process}/status").read_text()
    return 1024 * sum(map(int, re.findall(r"Rss(?:Anon|Shmem):\s*(\d+)", status)))


def measure(corpus: Path, folder: Path) -> dict[str, list[str]]:
    model = cubbylm.train(read(corpus, "train"), max_size="5MB")
    said = (text for chat in read(corpus, "dev") for role, text in chat.messages if role == "user")
    lines = [" ".join(text.split()) for text in said if text.strip()][:MESSAGES]
    export(model, folder, "native", "native")
    export(model, folder, "web")
    run("cc", "-O2", "-I.", _TIMERS / "keys.c", "cubbylm.o", "-o", "keys", cwd=folder)
    shutil.copy(_TIMERS / "keys.mjs", folder)
    (folder / "blank.html").write_text("<!doctype html><input type=file multiple>")

    rounds = [(in_c(folder, lines), in_chromium(folder, lines)) for _ in range(ROUNDS)]
    if any(total != visit.sum for (_, total), visit in rounds):
        sys.exit("C and Chromium made different offers")
    native = min(seconds for (seconds, _), _ in rounds)
    first, seconds, _, memory, growth = zip(*(visit for _, visit in rounds), strict=True)
    keys, size = sum(map(len, lines)), (folder / "model.cubby").stat().st_size
    most_memory = f"{(2 * size + SPARE_MEMORY) / 1e6:.1f} MB"
    return {
        "The model": [f"{size / 1e6:.1f} MB", ""],
        "Keys": [f"{keys:,}", ""],
        "A key in C": [f"{1e6 * native / keys:.1f} µs", ""],
        "A key in Chromium": [f"{1e6 * min(seconds) / keys:.1f} µs", ""],
        "Chromium / C": [f"{min(seconds) / native:.2f}", f"{MOST_SLOWDOWN}"],
        "WebAssembly memory": [f"{max(memory) / 1e6:.1f} MB", most_memory],
        "Growth of the tab's process": [f"{max(growth) / 1e6:.1f} MB", most_memory],
        "Fetched bytes to the first suggestion": [f"{1e3 * min(first):.0f} ms", ""],
    }


if __name__ == "__main__":
    for each in arguments(__doc__, ("sgd",)):
        with tempfile.TemporaryDirectory() as scratch:
            print_table(["", each.name, "At most"], measure(each, Path(scratch)))
