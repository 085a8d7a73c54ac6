"""What building and looking up a counter table take."""

import json
from collections.abc import Iterator
from pathlib import Path

from frame import COLLECT, Figure, paired, wall_ms

HWCTABLE = Path(COLLECT).with_name("hwctable")
EVENTS = 1000  # More than any vendor lists for one core.


def run() -> Iterator[Figure]:
    Path("events.json").write_text(json.dumps({"Events": [
        {"EventName": f"SOME_LONG_PREFIX.EVENT_{number}", "EventCode": hex(1 + number % 255),
         "UMask": hex(number // 255), "BriefDescription": "A description. " * 8,
         "PublicDescription": "A longer one. " * 40} for number in range(EVENTS)]}))
    build = wall_ms(HWCTABLE, "build", "--cpu", "skylake-server", "--from", "events.json",
                    "-o", "big.table")
    yield Figure(f"hwctable build, {EVENTS} events", [build() for _ in range(9)], "ms",
                 at_most=1000)
    yield paired("collect -h page-faults /bin/true / without -h",
                 wall_ms(COLLECT, "-h", "page-faults", "/bin/true"),
                 wall_ms(COLLECT, "/bin/true"), pairs=51)
