"""Drives tests/programs/formats.cpp."""

import math

import numpy as np
from harness import run


def run_formats_program(action, spec, status=0, ranks=None, env=None, **settings):
    pairs = [(key, item) for key, value in settings.items() for item in (value if isinstance(value, list) else [value])]
    arguments = [f"{key}={item}" for key, item in pairs]
    return run("test-formats", action, spec, *arguments, status=status, ranks=ranks, env=env)


def run_action(action, spec, **settings):
    return eval(run_formats_program(action, spec, **settings).out, {"nan": math.nan, "inf": math.inf})


def get_action_error(action, spec, status=2, **settings):
    return run_formats_program(action, spec, status, **settings).err


class Table:
    def __init__(self, width, names, rows, sizes, inflation_count):
        self.rows = np.array(rows, float).reshape(len(rows), width)
        self.names = names
        self.sizes = sizes
        self.inflation_count = inflation_count


def read_tables(specs, **settings):
    """Reads all `specs` in one process. Each result is an array of rows, or the message of an `InputError`."""
    results = run_action("tables", specs[0], also=list(specs[1:]), **settings)
    return [result if isinstance(result, str) else np.array(result, float) for result in results]


def read_table(spec, **settings):
    return Table(*run_action("table", spec, **settings))
