"""The HTML report of a million samples: its size, and the time to open it.

The samples are cc1plus's, and all its own, since repeated ones would add no stacks.
"""

import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from frame import ANALYZE, COLLECT, HERE, Figure, Unavailable, measure, need, report

SAMPLES = 1_000_000
WHEN_DRAWN = """const done = arguments[0];
    const look = () => document.querySelector(".frame")
        ? requestAnimationFrame(() => setTimeout(done)) : setTimeout(look, 5);
    look();"""


def record() -> int:
    """Compiles again and again until there are enough samples; returns their number."""
    measure("c++", "-E", "-std=c++17", HERE / "templates.cc", "-o", "templates.ii")
    cc1plus = measure("c++", "-print-prog-name=cc1plus").stdout.strip()
    command = f"{cc1plus} -quiet -fpreprocessed -std=c++17 -O2 templates.ii -o /dev/null"
    measure(COLLECT, "-o", "once.er", "-p", "0.1", "sh", "-c", command)
    # Runs vary in length, so aim for a tenth more.
    times = int(1.1 * SAMPLES / report("once.er", "-header")["samples"]) + 1
    measure(COLLECT, "-o", "large.er", "-p", "0.1", "sh", "-c",
            f"seq {times} | xargs -P {os.cpu_count()} -I{{}} {command}")
    return int(report("large.er", "-header")["samples"])


def seconds_to_open(page: Path) -> list[float]:
    try:
        from selenium.webdriver import Chrome, ChromeOptions
        from selenium.webdriver.chrome.service import Service
    except ImportError:
        raise Unavailable("python3-selenium is not installed") from None
    options = ChromeOptions()
    options.binary_location = str(shutil.which("chromium"))
    flags = ("headless disable-gpu disable-quic no-first-run disable-sync window-size=1280,1000 "
             "disable-background-networking disable-component-update disable-dev-shm-usage")
    for flag in flags.split() + ["no-sandbox"] * (os.geteuid() == 0):
        options.arguments.append(f"--{flag}")
    times = []
    with Chrome(service=Service(str(shutil.which("chromedriver"))), options=options) as driver:
        for _ in range(5):
            driver.get("about:blank")
            start = time.perf_counter()
            driver.get(page.resolve().as_uri())
            driver.execute_async_script(WHEN_DRAWN)
            times.append(time.perf_counter() - start)
    return times


def run() -> Iterator[Figure]:
    need("c++", "chromium", "chromedriver")
    name = f"HTML report of {record():,} samples"
    page = Path("report.html")
    yield Figure(f"{name}, time to write",
                 [measure(ANALYZE, "large.er", "-export", "html", page).wall_s], "s")
    yield Figure(f"{name}, size", [page.stat().st_size / 1e6], "MB", at_most=10)
    yield Figure(f"{name}, time to open", seconds_to_open(page), "s", at_most=2)
