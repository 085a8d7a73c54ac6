"""Compares the output that a page of the manual shows with what the command really prints.

A page may leave lines out, but each line that it shows must be printed, in the page's order. Words
must be the same. Times and counts differ from run to run, so they need only be in the same
places. Percentages must be near the page's, and numbers that the example determines must be equal.
"""

import re

# In percentage points. This is over five standard deviations of the examples' sampling error, and
# leaves room for another CPU to divide the time differently.
SHARE_TOLERANCE = 20
# A function with less than this share may get no sample at all in a run of a second.
RARE_SHARE = 5

# What the example programs determine: line numbers, ranks, their own output, and what they leak.
EXACT = (r"line \d+|#\d+|(?<!\S)[1-9]\d*\.(?!\S)|^\d+ (?:distinct words|requests served).*"
         r"|Instances = \d+, Bytes Leaked = \d+|Read Bytes=\d+ Read Count=\d+")
NUMBER = re.compile(rf"{EXACT}|(?<![\w.])(?P<measured>0x[0-9a-f]+|\d+(?:,\d{{3}})*(?:\.\d*)?%?)")
SHARE = re.compile(r"\d+\.\d\d|[\d.]+%")
# A row of a table that is sorted by a sampled cost: seconds, a share, perhaps more, and a name.
SAMPLED_ROW = re.compile(r"\d+\.\d+ (?P<share>\d+\.\d\d)(?: \d+\.\d*)* (?P<name>\S+)")


def lines_of(text):
    """Splits text into lines, without what depends on the machine or on a column's width."""
    text = re.sub(r"\b__strcmp_\w+", "strcmp", text)  # glibc chooses a variant for the CPU.
    text = text.replace("user and kernel mode", "user mode")  # Only root may count the kernel.
    lines = (" ".join(line.split()) for line in text.splitlines())
    return [line for line in lines if line not in ("", "...")]


def shape(line):
    return NUMBER.sub(lambda number: "N" if number["measured"] else number[0], line)


def measurements(line):
    return [number["measured"] for number in NUMBER.finditer(line) if number["measured"]]


def agrees(shown, printed):
    # Which counters are supported depends on the machine, and on the user's privileges.
    for one, other in ((shown, printed), (printed, shown)):
        if one.startswith("<not supported> "):
            return one.split()[-1] in other.split()
    if not shown.startswith("## "):  # Chance can make a second line of a listing a hot one.
        printed = printed.removeprefix("## ")
    return shape(shown) == shape(printed) and all(
        abs(float(ours.rstrip("%")) - float(theirs.rstrip("%"))) <= SHARE_TOLERANCE
        for ours, theirs in zip(measurements(shown), measurements(printed))
        if SHARE.fullmatch(ours) or SHARE.fullmatch(theirs))


def lines_not_printed(shown, printed, printed_without_limit, function_names):
    """Returns the lines of `shown` that the command did not print.

    Chance decides the order of the small rows of a profile, and so which of them -limit lets
    through. They are looked for anywhere in `printed_without_limit`. A row so small that it may
    be absent must still have the table's columns, and name one of `function_names`.
    """
    remaining, every_line, missing = lines_of(printed), lines_of(printed_without_limit), []
    for line in lines_of(shown):
        row = SAMPLED_ROW.fullmatch(line)
        if row and float(row["share"]) < SHARE_TOLERANCE:
            found = any(agrees(line, other) for other in every_line)
            if not found and float(row["share"]) < RARE_SHARE and row["name"] in function_names:
                found = (not any(other.endswith(f" {row['name']}") for other in every_line)
                         and shape(line).replace(row["name"], "<Total>") in map(shape, every_line))
        else:
            found = next((n for n, other in enumerate(remaining, 1) if agrees(line, other)), 0)
            del remaining[:found]
        if not found:
            missing.append(line)
    return missing
