"""PageRank's grid of edges, in shapes and sizes that small inputs at the default partition count do not reach."""

import json
import os
import random
import shutil

import networkx as nx
import numpy as np
import pytest
from harness import ROOT, run


def make_edges(seed, vertex_count, edge_count):
    """Skewed in-degrees, loops and repeated edges. A third of the vertices have no out-edges."""
    rng = random.Random(seed)
    sources = range(vertex_count // 3, vertex_count)
    return [(rng.choice(sources), int(vertex_count * rng.random() ** 2)) for _ in range(edge_count)]


def iterate_with_numpy(edges, iteration_count):
    ids, indices = np.unique(edges, return_inverse=True)
    sources, targets = indices.reshape(-1, 2).T
    degrees = np.bincount(sources, minlength=len(ids))
    ranks = np.full(len(ids), 1 / len(ids))
    for _ in range(iteration_count):
        received = np.bincount(targets, ranks[sources] / degrees[sources], len(ids))
        ranks = 0.85 * received + (0.15 + 0.85 * ranks[degrees == 0].sum()) / len(ids)
    return dict(zip(ids.tolist(), ranks.tolist(), strict=True))


def format_edges(edges):
    return "".join(f"{source},{target}\n" for source, target in edges)


def compute_ranks(path, *options, **settings):
    output = run("rekindle", "pagerank", "--input", path, "--top", 10_000, "--json", *options, **settings).out
    return dict(json.loads(output)["result"]["top"])


# One row; rows of unequal length with a partial last column; and more partitions than vertices or cells.
@pytest.mark.parametrize("partition_count", [3, 19, 67, 4500])
def test_grid_shapes(tmp_path, partition_count):
    edges = make_edges(partition_count, 900, 5000)
    (tmp_path / "edges.csv").write_text(format_edges(edges))
    arguments = (tmp_path / "edges.csv", "--iterations", 4, "--partitions", partition_count)
    ranks = compute_ranks(*arguments)
    assert ranks == pytest.approx(iterate_with_numpy(edges, 4), rel=1e-12)
    if partition_count == 67:
        assert compute_ranks(*arguments, ranks=4) == ranks


def test_a_cell_with_several_chunks_and_tiles(tmp_path):
    # Nearly all edges have one target, and thus one cell. The others surround them, so that both tiles have some.
    first, repeated, last = make_edges(1, 300, 500), [(source, 7) for source in range(100)], make_edges(2, 600, 500)
    repetitions = 22_000
    (tmp_path / "edges.csv").write_text(format_edges(first) + format_edges(repeated) * repetitions + format_edges(last))
    expected = iterate_with_numpy(np.vstack([first, np.tile(repeated, (repetitions, 1)), last]), 2)
    assert compute_ranks(tmp_path / "edges.csv", "--iterations", 2, "--partitions", 2) == pytest.approx(
        expected, rel=1e-9
    )


def test_declared_vertices_without_edges(tmp_path):
    graph = nx.DiGraph([(source + 1, target + 1) for source, target in make_edges(3, 40, 60)])
    graph.add_nodes_from(range(1, 201))
    entries = "".join(f"{source} {target}\n" for source, target in graph.edges)
    header = f"%%MatrixMarket matrix coordinate pattern general\n200 200 {graph.number_of_edges()}\n"
    (tmp_path / "graph.mtx").write_text(header + entries)
    ranks = compute_ranks(tmp_path / "graph.mtx", "--iterations", 60, "--partitions", 19)
    assert ranks == pytest.approx(nx.pagerank(graph, tol=1e-14, max_iter=1000), abs=1e-9)


STORED_EDGES = [(100 + i * i % 97, i * i * i % 211) for i in range(400)]


def run_stored_job(directory, *options, **settings):
    """A checkpoint identifies its input by path, size and time, so these are the same wherever the test runs."""
    (directory / "input.csv").write_text(format_edges(STORED_EDGES))
    os.utime(directory / "input.csv", (0, 0))
    arguments = ["--input", "/proc/self/cwd/input.csv", "--iterations", 5, "--top", 300, "--partitions", 19, "--json"]
    return run("rekindle", "pagerank", *arguments, "--checkpoint-dir", "saved", *options, cwd=directory, **settings)


def test_vertex_order_is_that_of_format_1(tmp_path):
    """Rekindle 0.2.0 wrote the checkpoint after iteration 3. It holds ranks by position, without their ids."""
    shutil.copytree(ROOT / "tests" / "stored" / "checkpoints-1-partitioned", tmp_path / "saved")
    output = json.loads(run_stored_job(tmp_path).out)
    assert output["recovery"]["resumed_from_round"] == 3
    assert dict(output["result"]["top"]) == pytest.approx(iterate_with_numpy(STORED_EDGES, 5), rel=1e-12)
