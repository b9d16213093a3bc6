"""Helpers for the tests of the numerical commands."""

import json

import h5py
import numpy as np
from harness import run


def save_datasets(path, **datasets):
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            file[name] = values
    return path


def write_table(directory, values, name="table"):
    """Saves the values and returns them as a TABLE argument."""
    return f"{save_datasets(directory / f'{name}.h5', data=np.asarray(values, dtype=float))}:/data"


def read_hdf5_file(path):
    """A file's datasets and its attributes."""
    with h5py.File(path) as file:
        return {name: file[name][()] for name in file}, dict(file.attrs)


def get_command_json(*args, **options):
    return json.loads(run("rekindle", *args, "--json", **options).out)


def get_command_result(*args, **options):
    return get_command_json(*args, **options)["result"]


def get_command_error(*args):
    """The message of a run that must end with status 2 and no result."""
    outcome = run("rekindle", *args, status=2)
    assert outcome.out == ""
    return outcome.err


def assert_same_bits_everywhere(directory, *args, fault, output=True):
    """One thread, tiny batches in a tiny budget, 3 ranks, and 4 ranks of which one is killed must all agree exactly."""
    settings = [
        {"env": {"REKINDLE_THREADS": "1"}},
        {"env": {"REKINDLE_TEST_BATCH_RECORDS": "7", "REKINDLE_MEMORY": "1M"}},
        {"ranks": 3},
        {"ranks": 4, "faults": fault},
    ]
    outcomes = []
    for index, options in enumerate(settings):
        path = directory / f"out-{index}.h5"
        actual = get_command_json(*args, "--partitions", 5, *(["--output", path] if output else []), **options)
        assert actual["recovery"]["ranks_lost"] == ("faults" in options)
        saved = {name: values.tobytes() for name, values in read_hdf5_file(path)[0].items()} if output else {}
        outcomes.append((actual["result"], saved))
    assert all(outcome == outcomes[0] for outcome in outcomes)
