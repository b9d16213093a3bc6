"""Compiles a user's program with the compiler and headers of this build."""

import json
import re
import shlex
import subprocess

from harness import BIN

PRECOMPILED_HEADER_FLAGS = re.compile(r" (-Xclang )?-include(-pch)? (-Xclang )?\S*cmake_pch\S*")


def compile_cpp(*args):
    """Runs the compiler without optimisation, and returns the completed process, whose `stderr` has the diagnostics.

    The tests' precompiled header is omitted, because it would hide a missing include in the program.
    """
    entries = json.loads((BIN.parent / "compile_commands.json").read_text())
    entry = next(entry for entry in entries if "/tests/programs/" in entry["file"])
    arguments = shlex.split(PRECOMPILED_HEADER_FLAGS.sub("", entry["command"]))
    flags = [*arguments[: arguments.index("-o")], "-O0"]
    return subprocess.run(
        [*flags, *map(str, args)], cwd=entry["directory"], capture_output=True, text=True, timeout=170
    )
