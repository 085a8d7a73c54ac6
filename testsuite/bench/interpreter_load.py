"""Input for the Python benchmark: JSON, regular expressions, sorting and recursion."""

import json
import re
import time


def depth_of(tree: object) -> int:
    return 1 + max(map(depth_of, tree), default=0) if isinstance(tree, list) else 0


def grow(depth: int) -> list[object]:
    return [grow(depth - 1), f"leaf {depth}", grow(depth - 2)] if depth > 0 else []


while time.process_time() < 7.5:
    text = json.dumps(grow(16))
    depth_of(json.loads(text))
    sorted(re.findall(r"leaf \d+", text), key=lambda leaf: int(leaf.split()[1]))
