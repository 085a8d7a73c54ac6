"""Input for the Python benchmark: JSON, regular expressions, sorting and recursion."""

import json
import re
import sys
import time


def depth_of(tree: object) -> int:
    return 1 + max(map(depth_of, tree), default=0) if isinstance(tree, list) else 0


def grow(depth: int) -> list[object]:
    return [grow(depth - 1), f"leaf {depth}", grow(depth - 2)] if depth > 0 else []


CPU_S = float(sys.argv[1]) if sys.argv[1:] else 7.5
while time.process_time() < CPU_S:
    text = json.dumps(grow(16))
    depth_of(json.loads(text))
    sorted(re.findall(r"leaf \d+", text), key=lambda leaf: int(leaf.split()[1]))
