"""Checkpoints that an earlier release wrote to tests/stored still resume.

Each was taken after iteration 3 of the command below, with `--checkpoint-every 0`. Never regenerate them.
Add new ones instead.
"""

import json
import os
import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from harness import ROOT, Result, run
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

EDGES = [(i, (i * i + 1) % 11) for i in range(11)] + [(3, 20), (4, 7)]
POINTS = [((i * i) % 23, (i * 7) % 13) for i in range(40)]
SAMPLES = [(i * 37 % 101 / 7, int(i * 37 % 101 + i * i % 31 > 60)) for i in range(200)]
# A checkpoint identifies its input by path, size and time, so these must be the same wherever the test runs.
INPUT = "/proc/self/cwd/input.csv"
COMMANDS = {
    "pagerank": (EDGES, ["pagerank", "--input", INPUT, "--iterations", 200, "--top", 12]),
    "kmeans": (POINTS, ["kmeans", "--input", INPUT, "--k", 3, "--init", "first", "--iterations", 20]),
    "logreg": (
        SAMPLES,
        [
            "logreg",
            "--features",
            INPUT,
            "--columns",
            1,
            "--labels",
            INPUT,
            "--label-column",
            2,
            "--intercept",
            "--partitions",
            8,
        ],
    ),
}


def run_command(name, directory, *options, **settings):
    rows, arguments = COMMANDS[name]
    (directory / "input.csv").write_text("".join(f"{a},{b}\n" for a, b in rows))
    os.utime(directory / "input.csv", (0, 0))
    return run("rekindle", *arguments, "--json", "--checkpoint-dir", "saved", *options, cwd=directory, **settings)


def resume_command(name, directory):
    shutil.copytree(ROOT / "tests" / "stored" / "checkpoints-1", directory / "saved")
    output = json.loads(run_command(name, directory).out)
    assert output["recovery"]["resumed_from_round"] == 3
    return output["result"]


def test_pagerank_resumes_from_format_1(tmp_path):
    expected = nx.pagerank(nx.MultiDiGraph(EDGES), tol=1e-14, max_iter=1000)
    assert dict(resume_command("pagerank", tmp_path)["top"]) == pytest.approx(expected, abs=1e-11)


def test_kmeans_resumes_from_format_1(tmp_path):
    points = np.array(POINTS, dtype=float)
    expected = KMeans(3, init=points[:3], n_init=1, tol=0).fit(points).cluster_centers_
    assert np.array(resume_command("kmeans", tmp_path)["centers"]) == pytest.approx(expected)


def test_a_loop_whose_initial_state_holds_a_sum_resumes_from_format_1(tmp_path):
    shutil.copytree(ROOT / "tests" / "stored" / "checkpoints-1-sums", tmp_path / "saved")
    output = json.loads(run_command("logreg", tmp_path).out)
    assert output["recovery"]["resumed_from_round"] == 3
    features, labels = np.array(SAMPLES).T
    expected = LogisticRegression(C=np.inf, tol=1e-12).fit(features[:, None], labels)
    assert output["result"]["loss"] == pytest.approx(log_loss(labels, expected.predict_proba(features[:, None])))


def run_counts_program(directory: Path, stop_iteration: int | None = None) -> Result:
    """Runs tests/programs/legacy_counts.cpp on inputs whose default partition counts have changed since 0.2."""
    (directory / "input").mkdir(exist_ok=True)
    for name, line_count in {"large": 1_500_000, "small-1": 1, "small-2": 1, "small-3": 1}.items():
        (directory / "input" / name).write_text("x\n" * line_count)
        os.utime(directory / "input" / name, (0, 0))
    arguments = ["/proc/self/cwd/input", "--checkpoint-dir", "saved", "--checkpoint-every", 0]
    stop_settings = {} if stop_iteration is None else {"env": {"STOP_ITERATION": str(stop_iteration)}, "status": 3}
    return run("test-legacy_counts", *arguments, cwd=directory, **stop_settings)


EXPECTED_TOTAL = sum(7 * number + 6 * 2 for number in range(100))
# What Rekindle 0.2 prints for the state and for each source, and what the current rules specify.
LEGACY_COUNTS = "8 3 1 1 3 10000 8"
CURRENT_COUNTS = "100 16 3 3 16 1100 128"


def test_job_keeps_the_partition_counts_of_format_1_through_later_checkpoints(tmp_path: Path) -> None:
    shutil.copytree(ROOT / "tests" / "stored" / "checkpoints-1-counts", tmp_path / "saved")
    assert "counts after iteration 2" in run_counts_program(tmp_path, stop_iteration=5).err
    assert sorted(path.name[-1] for path in tmp_path.glob("saved/counts.1/round-*")) == ["4", "5"]
    assert run_counts_program(tmp_path).out == f"5 {EXPECTED_TOTAL} {LEGACY_COUNTS}\n"


def test_format_1_checkpoint_of_another_job_does_not_change_the_counts(tmp_path: Path) -> None:
    shutil.copytree(ROOT / "tests" / "stored" / "checkpoints-1", tmp_path / "saved")
    assert run_counts_program(tmp_path).out == f"0 {EXPECTED_TOTAL} {CURRENT_COUNTS}\n"


@pytest.mark.parametrize("is_truncated", [False, True])
def test_small_partitions_share_one_verified_file(tmp_path: Path, is_truncated: bool) -> None:
    run_counts_program(tmp_path, stop_iteration=3)
    parts = list(tmp_path.glob("saved/counts.1/rdd-*/*"))
    assert {part.name for part in parts} == {"part-bundle"}
    for part in parts if is_truncated else []:
        part.write_bytes(part.read_bytes()[:-1])
    result = run_counts_program(tmp_path)
    assert result.out == f"{0 if is_truncated else 3} {EXPECTED_TOTAL} {CURRENT_COUNTS}\n"
    assert ("part-bundle: truncated" in result.err) == is_truncated
