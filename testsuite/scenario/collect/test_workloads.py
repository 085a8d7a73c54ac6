"""Programs that are awkward for a sampler, each of which states its right profile.

doc/dev/testing.md explains the directives in their opening comments.
"""

import re
import resource

import pytest

import harness
from workloads import build_workload, directives

WORKLOADS = sorted((harness.SOURCE / "testsuite" / "workloads").iterdir())
SHARE_TOLERANCE = 0.05
FORBIDDEN_SHARE = 0.01
TOTAL_TOLERANCE = 0.10
# Sampled shares vary by chance. A profile that misses is pooled with further runs, which shrinks
# the random error but does not hide a systematic one.
MAX_RUNS = 6


def bare_name(frame):
    """Reduces 'int ns::Box<T>::get(char) const [clone .cold]' to 'ns::Box::get'."""
    count = 1
    while count:
        frame, count = re.subn(r"<[^<>]*>|\([^()]*\)|\[[^\[\]]*\]", "", frame)
    words = [word for word in frame.split() if word not in ("const", "&", "&&")]
    return re.split(r"[.@]", words[-1])[0].lstrip("*&") if words else ""


def named_stacks(experiment, wanted_names):
    """The stacks, with their frames spelled as the directives spell them."""
    stacks = harness.folded(experiment)
    names = {frame: bare_name(frame) for frame in {f for stack, _ in stacks for f in stack}}
    for frame, name in names.items():
        names[frame] = next((w for w in wanted_names if name.endswith("::" + w)), name)
    return [([names[frame] for frame in stack], weight) for stack, weight in stacks]


def faults(source, stacks, cpu_s):
    total_s = sum(weight for _, weight in stacks) / 1e9
    if total_s != pytest.approx(cpu_s, rel=TOTAL_TOLERANCE):
        yield f"the total is {total_s:.2f} s, not {cpu_s:.2f} s"
    for pattern, wanted in map(str.split, directives(source, "expect")):
        if abs((share := harness.share(stacks, pattern)) - float(wanted)) > SHARE_TOLERANCE:
            yield f"{pattern} has {share:.2f}, not {wanted}"
    for pattern in directives(source, "forbid"):
        if (share := harness.share(stacks, pattern)) >= FORBIDDEN_SHARE:
            yield f"{pattern} has {share:.2f}, not 0"


def children_cpu_s():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


@pytest.mark.parametrize("source", WORKLOADS, ids=lambda path: path.stem)
def test_workload(source):
    build_workload(source)
    patterns = directives(source, "expect") + directives(source, "forbid")
    wanted_names = {name for pattern in patterns for name in pattern.split()[0].split(";")}
    code = int((directives(source, "exit") or ["0"])[0])
    status = code if code < 128 else 128 - code
    stacks, cpu_s = [], 0
    for _ in range(MAX_RUNS):
        cpu_s -= children_cpu_s()
        plain = harness.run("./prog", status=status)
        cpu_s += children_cpu_s()
        profiled = harness.collect("-O", "run.er", "-p", "hi", "./prog", status=status)
        assert profiled.stdout == plain.stdout
        stacks += named_stacks("run.er", wanted_names)
        found = list(faults(source, stacks, cpu_s))
        if not found:
            break
    assert not found
