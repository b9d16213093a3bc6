"""Validation, defaults and help of the commands' options."""

import h5py
import pytest
from harness import run

KMEANS = ["kmeans", "--input", "absent.csv"]
LOGREG = ["logreg", "--features", "absent.csv", "--labels", "absent.csv"]
PCA = ["pca", "--input", "absent.csv", "--components", 1]
STATS = ["stats", "--input", "absent.csv"]
K_RANGE = "--k must be an integer from 1 to 1000000"
NON_NEGATIVE_INTEGER = "must be a 64-bit integer of at least 0"
NON_NEGATIVE_NUMBER = "must be a finite number of at least 0"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        *(([*KMEANS, "--k", k], f"{K_RANGE}, not '{k}'") for k in (0, -1, 1_000_001, "3x", "2.0", "%value%")),
        *(([*LOGREG, "--l2", x], f"--l2 {NON_NEGATIVE_NUMBER}, not '{x}'") for x in (-1, "nan", "inf", "1e-3x")),
        ([*KMEANS, "--k", 2, "--seed", -1], f"--seed {NON_NEGATIVE_INTEGER}, not '-1'"),
        ([*STATS, "--skip-lines", 2**63], f"--skip-lines {NON_NEGATIVE_INTEGER}, not '{2**63}'"),
        ([*PCA, "--iterations", 0], "--iterations must be a 64-bit integer of at least 1, not '0'"),
        ([*LOGREG, "--solver", "gd", "--step", 0], "--step must be a finite number above 0, not '0'"),
        ([*LOGREG, "--solver", "newton"], "--solver must be 'lbfgs' or 'gd', not 'newton'"),
        ([*LOGREG, "--step", 1], "--step requires --solver gd"),
        ([*LOGREG, "--labels-options=--header 1"], "--labels-options='--header 1': --header must be 'yes' or 'no'"),
        ([*KMEANS, "--k", 2, "--init", "first", "--centers", "c.csv"], "--init and --centers are mutually exclusive"),
        (["stats", "--input", ""], "--input must be a non-empty string"),
        (KMEANS, "'--k' is required"),
        ([*KMEANS, "--k", 2, "--k", 3], "'--k' cannot be specified more than once"),
        ([*STATS, "--col", 1], "unrecognised option '--col'; see 'rekindle stats --help'"),
        ([*STATS, "extra"], "unexpected argument 'extra'"),
        (["median"], "unknown command 'median'"),
    ],
)
def test_invalid_options_are_rejected_before_any_input_is_read(tmp_path, arguments, expected):
    outcome = run("rekindle", *arguments, cwd=tmp_path, status=2)
    assert outcome.out == "" and expected in outcome.err


@pytest.mark.parametrize(
    ("command", "usage", "option"),
    [
        ("kmeans", "--input TABLE --k K", "--iterations N (=300)"),
        ("grep", "--input PATH --pattern REGEX...", "--output DIR"),
    ],
)
def test_help_lists_required_options_and_defaults(command, usage, option):
    text = run("rekindle", command, "--help").out
    assert text.startswith(f"Usage: rekindle {command} {usage} [OPTION...]\n") and option in text


def test_options_and_defaults_are_stored_as_attributes(tmp_path):
    (tmp_path / "points.csv").write_text("1,2\n3,4\n9,8\n")
    options = ["--k", 2, "--columns", "1-2", "--round-integers", "--round-integers", "--iterations", 3]
    run("rekindle", "kmeans", "--input", "points.csv", *options, "--output", "out.h5", cwd=tmp_path)
    with h5py.File(tmp_path / "out.h5") as file:
        attributes = {name: value for name, value in file.attrs.items() if not name.endswith("_version")}
    assert attributes.pop("inertia") == 4
    assert attributes == {
        "command": "kmeans",
        "input": "points.csv",
        "k": 2,
        "init": "parallel",
        "seed": 0,
        "columns": "1-2",
        "raw": 0,
        "round-integers": 1,
        "iterations": 3,
    }
