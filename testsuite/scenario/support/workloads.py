"""Builds a program of testsuite/workloads as the directives in its opening comment ask."""

import re
import shlex
from pathlib import Path

import harness


def directives(source, key):
    return re.findall(rf"^// {key}: *(.*\S)", source.read_text(), re.MULTILINE)


def build_workload(source):
    for name, *flags in map(shlex.split, directives(source, "lib")):
        harness.compile_program(source, ["-shared", "-fPIC", *flags], Path(), name=name)
    flags = shlex.split(" ".join(directives(source, "build")))
    harness.compile_program(source, flags, Path(), name="prog")
