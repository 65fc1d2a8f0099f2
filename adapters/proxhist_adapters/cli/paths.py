"""Paths on the command line, where `-` stands for those on standard input."""

import os
import sys


def with_standard_input(arguments: list[str]) -> list[str]:
    """One path a line or, as `find -print0` writes them, with a NUL after each."""
    paths = [argument for argument in arguments if argument != "-"]
    if len(paths) < len(arguments):
        data = sys.stdin.buffer.read().removeprefix(b"\xef\xbb\xbf")
        names = data.split(b"\0") if b"\0" in data else data.splitlines()
        paths += [os.fsdecode(name) for name in names if name.strip()]
    return paths
