import json

import numpy as np
import pytest
from harness import Job, get_real_data_file, run
from numerics import assert_same_bits_everywhere, get_command_error, get_command_result, read_hdf5_file, write_table
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans


def make_blobs(rows, width, k, spread=1.0):
    rng = np.random.default_rng(1)
    return spread * rng.standard_normal((k, width))[rng.integers(k, size=rows)] + rng.standard_normal((rows, width))


@pytest.mark.parametrize(("width", "k"), [(1, 3), (3, 10), (16, 32), (37, 5)])
def test_agrees_with_scikit_learn_from_the_same_start(tmp_path, width, k):
    points = make_blobs(3001, width, k) + 100
    expected = KMeans(k, init=points[:k], n_init=1).fit(points)
    out = tmp_path / "out.h5"
    actual = get_command_result(
        "kmeans", "--input", write_table(tmp_path, points), "--k", k, "--init", "first", "--output", out
    )
    assert list(actual) == ["centers", "sizes", "inertia", "iterations"]
    assert actual["iterations"] == expected.n_iter_
    assert_allclose(actual["centers"], expected.cluster_centers_, rtol=1e-12)
    assert actual["inertia"] == pytest.approx(expected.inertia_, rel=1e-10)
    assert actual["sizes"] == np.bincount(expected.labels_).tolist()
    saved, attributes = read_hdf5_file(out)
    assert_array_equal(saved["labels"], expected.labels_)
    assert_array_equal(saved["centers"], actual["centers"])
    assert attributes["converged"] == 1


def test_parallel_seeding_finds_every_separate_cluster(tmp_path):
    points = make_blobs(5000, 6, 25, spread=30)
    points = points[np.argsort(points[:, 0])]  # the first rows are a poor start
    best = KMeans(25, n_init=3, random_state=0).fit(points).inertia_
    args = ["kmeans", "--input", write_table(tmp_path, points), "--k", 25, "--partitions", 4]
    fits = [get_command_result(*args, "--seed", seed) for seed in range(3)]
    assert [fit["inertia"] for fit in fits] == pytest.approx([best] * 3, rel=1e-9)
    assert fits[0]["centers"] != fits[1]["centers"]


def test_k_may_equal_the_row_count_and_exceed_the_distinct_rows(tmp_path):
    actual = get_command_result(
        "kmeans", "--input", write_table(tmp_path, make_blobs(40, 2, 3)), "--k", 40, "--partitions", 50
    )
    assert (actual["sizes"], actual["inertia"]) == ([1] * 40, 0)
    outcome = run("rekindle", "kmeans", "--input", write_table(tmp_path, [[1, 2], [3, 4]] * 9), "--k", 3, "--json")
    assert sorted(json.loads(outcome.out)["result"]["sizes"]) == [0, 9, 9]
    assert "1 of the 3 clusters are empty" in outcome.err


def test_wine(tmp_path):
    wine = get_real_data_file("wine_data.csv")
    start = write_table(tmp_path, np.loadtxt(wine, delimiter=",", skiprows=1)[[0, 59, 130], :13])
    actual = get_command_result("kmeans", "--input", wine, "--columns", "1-13", "--k", 3, "--centers", start)
    assert actual["sizes"] == [47, 69, 62]
    assert actual["inertia"] == pytest.approx(2370689.686783, abs=1e-6)


def test_progress_and_non_convergence_are_reported(tmp_path):
    args = ["rekindle", "kmeans", "--input", write_table(tmp_path, make_blobs(500, 4, 8)), "--k", 8, "--json"]
    exact = run(*args, "--iterations", 200)
    assert json.loads(exact.out)["result"]["iterations"] == 200
    assert "iteration 2: shift" in exact.err and "converge" not in exact.err
    short = run(*args, "--iterations", 2, "--tolerance", 1e-12, "--quiet")
    assert json.loads(short.out)["result"]["converged"] is False
    assert "did not converge in 2 iterations" in short.err and "iteration 1" not in short.err


@pytest.mark.parametrize(
    ("value", "cause"), [(np.nan, "is missing or NaN"), (-np.inf, "is infinite"), (1e200, "is 1e+200")]
)
def test_an_invalid_cell_is_located(tmp_path, value, cause):
    points = make_blobs(1000, 4, 2)
    points[700, 2] = points[900, 0] = value
    message = get_command_error("kmeans", "--input", write_table(tmp_path, points), "--k", 2, "--partitions", 7)
    assert f"table.h5:/data: data row 701, column 3 {cause}" in message


def test_invalid_shapes_are_rejected(tmp_path):
    args = ["kmeans", "--input", write_table(tmp_path, np.eye(3))]
    assert "has only 3 rows" in get_command_error(*args, "--k", 4)
    assert "require 2 rows of 3 columns" in get_command_error(
        *args, "--k", 2, "--centers", write_table(tmp_path, np.eye(2), "start")
    )
    assert "has no data" in get_command_error(
        "kmeans", "--input", write_table(tmp_path, np.empty((0, 3)), "empty"), "--k", 1
    )


def test_same_bits(tmp_path):
    points = write_table(tmp_path, make_blobs(30_000, 9, 7))
    assert_same_bits_everywhere(tmp_path, "kmeans", "--input", points, "--k", 7, fault="task-end:2:12")


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    points = write_table(tmp_path_factory.mktemp("long"), make_blobs(100_000, 16, 32))
    args = ["kmeans", "--input", points, "--k", 32, "--init", "first", "--iterations", 300, "--partitions", 6]
    return args, get_command_result(*args, "--threads", 1)


@pytest.mark.parametrize(("ranks", "threads"), [(1, 2), (3, 2), (4, 1)])
def test_same_bits_on_any_ranks_and_threads(long_run, ranks, threads):
    args, expected = long_run
    assert get_command_result(*args, "--threads", threads, ranks=ranks) == expected


def test_same_bits_when_only_some_leads_fit_the_budget(long_run):
    args, expected = long_run
    assert get_command_result(*args, "--memory", "4M") == expected


@pytest.mark.parametrize("spares", [0, 1])
def test_an_external_kill_rebuilds_only_the_lost_partitions(long_run, spares):
    args, expected = long_run
    job = Job("rekindle", *args, "--spares", spares, "--json", ranks=4)
    job.wait_until(lambda: "iteration 3:" in job.read_output("err"))
    job.kill(2)
    outcome = job.finish()
    assert outcome.status == 0, outcome.err
    actual = json.loads(outcome.out)
    assert actual["result"] == expected
    lost = 6 // (3 - spares)
    assert actual["recovery"] == {
        "ranks_lost": 1,
        "spares_used": spares,
        "partitions_rebuilt": lost,
        "resumed_from_round": 0,
    }
