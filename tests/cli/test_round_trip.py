"""Tables and graphs from pandas, NumPy, SciPy and networkx are read exactly, or rejected with a suggested option.

REKINDLE_TEST_SEEDS=FIRST:END runs other seeds than the default ones.
"""

import csv
import json
import os
import re
import shlex
from dataclasses import dataclass, field

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from harness import run

SEEDS = range(*map(int, os.environ.get("REKINDLE_TEST_SEEDS", "0:12").split(":")))
SUGGESTED_OPTION = re.compile(r"use ((?:--[a-z-]+(?: (?:'[^']*'|yes|no|space|skip|missing|\d[\d,-]*(?<!,)))? ?)+)")


@dataclass
class Case:
    """The written data: a matrix with NaN for missing cells, or a list of edges."""

    expected: object
    needs_no_options: bool = False
    valid_options: list = field(default_factory=list)  # options that describe the file correctly


def choose_random(rng, *choices):
    return choices[rng.integers(len(choices))]


def read_with_suggested_options(path, case, *command):
    """Runs `command`, and after each rejection adds the suggested option that is valid for the file."""
    options = []
    while (outcome := run("rekindle", *command, "--input", path, "--json", *options, status=None)).status != 0:
        context = f"{outcome.err}\n{path.read_text()[:300]}"
        assert (outcome.status, case.needs_no_options) == (2, False), context
        suggestions = [
            text.strip() for text in SUGGESTED_OPTION.findall(outcome.err) if text.strip() in case.valid_options
        ]
        assert len(suggestions) == 1, context
        case.valid_options.remove(suggestions[0])
        options += shlex.split(suggestions[0])
    return json.loads(outcome.out)["result"]


def make_matrix(rng):
    shape = (choose_random(rng, 4, 9, 40, 2500), choose_random(rng, 1, 2, 3, 7))
    return choose_random(
        rng,
        rng.normal(size=shape),
        rng.normal(size=shape) * 10.0 ** rng.integers(-30, 30),
        rng.uniform(0, 100, shape).round(2),
        rng.integers(-1000, 1000, shape),
        rng.integers(10, 100, shape),
    )


def format_column_range(first, last):
    return f"--columns {first}" if first == last else f"--columns {first}-{last}"


def write_pandas_table(path, rng):
    matrix = make_matrix(rng)
    row_count, width = matrix.shape
    separator = choose_random(rng, ",", ",", ";", "\t", " ", "|")
    has_missing_cells = rng.random() < 0.3
    if has_missing_cells:
        matrix = matrix.astype(float)
        matrix[:-2][rng.random((row_count - 2, width)) < 0.3] = np.nan
    words = [f"x{column}" for column in range(width)]
    names = choose_random(rng, words, words, range(width), range(2015, 2015 + width))
    labels = choose_random(rng, None, None, [f"row{row}" for row in range(row_count)])
    has_header, has_index = rng.random(2) < (0.7, 0.5)
    pd.DataFrame(matrix, index=labels, columns=names).to_csv(
        path,
        sep=separator,
        header=bool(has_header),
        index=bool(has_index),
        index_label=choose_random(rng, None, None, False),
        na_rep="NA" if separator == " " else choose_random(rng, "", "", "NA"),
        decimal=choose_random(rng, ".", ",") if separator in "; " else ".",
        quoting=choose_random(rng, csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL),
        lineterminator=choose_random(rng, "\n", "\r\n"),
        encoding=choose_random(rng, "utf-8", "utf-8-sig"),
    )
    valid_options = [
        f"--header {'yes' if has_header else 'no'}",
        format_column_range(1 + has_index, width + has_index),
        "--empty-rows missing",
        {",": "--separator ','", " ": "--separator space"}.get(separator, "--separator ';'"),
    ]
    return Case(matrix, has_header and names is words and not has_index and not has_missing_cells, valid_options)


def write_numpy_table(path, rng):
    matrix = make_matrix(rng)
    separator = choose_random(rng, " ", ",", "\t", ", ")
    header = choose_random(rng, "", separator.join(f"x{column}" for column in range(matrix.shape[1])))
    number_format = choose_random(rng, "%.18e", "%.17g", "%25.17g", "%d" if matrix.dtype.kind == "i" else "%s")
    footer = choose_random(rng, "", "end of the data")
    comments = "# " if footer else choose_random(rng, "# ", "#", "")
    np.savetxt(path, matrix, number_format, separator, header=header, footer=footer, comments=comments)
    return Case(matrix, bool(header) or number_format == "%.18e" and matrix.dtype.kind == "f", ["--header no"])


def write_scipy_table(path, rng):
    matrix = make_matrix(rng)[:50]
    matrix[rng.random(matrix.shape) < 0.5] = 0
    if rng.random() < 0.3:
        matrix = matrix.T @ matrix
    with open(path, "wb") as file:
        scipy.io.mmwrite(
            file, choose_random(rng, np.asarray, scipy.sparse.coo_array)(matrix), comment=choose_random(rng, "", "a b")
        )
    return Case(matrix, needs_no_options=True)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("write_input", [write_pandas_table, write_numpy_table, write_scipy_table])
def test_table_round_trip(tmp_path, write_input, seed):
    rng = np.random.default_rng(seed)
    case = write_input(tmp_path / "table", rng)
    columns = read_with_suggested_options(tmp_path / "table", case, "stats", "--partitions", 1 + seed % 5)["columns"]
    expected = pd.DataFrame(case.expected, dtype=float)
    actual = pd.DataFrame(columns)
    assert list(actual["missing"]) == list(expected.isna().sum())
    for statistic in ("count", "min", "max"):
        assert list(actual[statistic]) == list(expected.agg(statistic))
    assert list(actual["mean"]) == pytest.approx(list(expected.mean()), abs=1e-12 * expected.abs().max(axis=None))


def make_edges(rng):
    """Distinct edges without loops, sorted or not, between ids from 0, from 1, or from a larger number."""
    vertex_count, edge_count = choose_random(rng, (5, 6), (12, 30), (60, 40), (200, 1500))
    graph = nx.gnm_random_graph(vertex_count, edge_count, seed=int(rng.integers(2**31)), directed=True)
    edges = np.array(sorted(graph.edges)) + choose_random(rng, 0, 1, 99_990, 2**40)
    return choose_random(rng, edges, rng.permutation(edges))


def write_pandas_graph(path, rng):
    edges = make_edges(rng)
    frame = pd.DataFrame(edges, dtype=choose_random(rng, int, int, float))
    if rng.random() < 0.4:
        frame[2] = choose_random(rng, rng.random(len(edges)), rng.integers(1, 9, len(edges)))
    names = choose_random(rng, None, ["source", "target", "weight"], ["u", "v", "length"])
    if names:
        frame.columns = names[: frame.shape[1]]
    has_header, has_index = rng.random(2) < (0.7, 0.5)
    # With spaces, the default header "0 1" produces the same bytes as a SNAP file that starts with that edge.
    separator = choose_random(rng, ",", ",", ";", "\t", " " if names else ",")
    quoting = choose_random(rng, csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    label = choose_random(rng, None, None, False, "id") if names else None
    frame.to_csv(
        path, sep=separator, header=bool(has_header), index=bool(has_index), index_label=label, quoting=quoting
    )
    valid_options = [f"--header {'yes' if has_header else 'no'}", format_column_range(1 + has_index, 2 + has_index)]
    return Case(edges, has_header and not has_index and frame.columns[0] == "source", valid_options)


def write_numpy_graph(path, rng):
    edges = make_edges(rng)
    separator = choose_random(rng, " ", "\t", ",")
    header = choose_random(rng, "", f"source{separator}target")
    np.savetxt(path, edges, choose_random(rng, "%d", "%.18e", "%15d", "%.1f"), separator, header=header)
    return Case(edges, bool(header) or list(edges[0]) != [0, 1], ["--header no"])


def write_networkx_edge_list(path, rng):
    graph = nx.DiGraph(make_edges(rng).tolist())
    has_integer_weights = rng.random() < 0.3
    for _, _, attributes in graph.edges(data=True):
        attributes["weight"] = int(rng.integers(1, 9)) if has_integer_weights else rng.random()
        attributes["kind"] = "road"
    separator = choose_random(rng, " ", " ", ",", "\t")
    if rng.random() < 0.3:
        nx.write_weighted_edgelist(graph, path, delimiter=separator)
    else:
        nx.write_edgelist(graph, path, delimiter=separator, data=choose_random(rng, True, False, ["kind", "weight"]))
    needs_no_options = not has_integer_weights and next(iter(graph.edges)) != (0, 1)
    return Case(list(graph.edges), needs_no_options, ["--header no", "--columns 1-2"])


def write_networkx_adjacency_list(path, rng):
    graph = nx.DiGraph(make_edges(rng).tolist())
    separator = choose_random(rng, " ", ",", "\t")
    if rng.random() < 0.5:
        nx.write_adjlist(graph, path, delimiter=separator)
    else:
        path.write_text("".join(f"{line}\n" for line in nx.generate_adjlist(graph, separator)))
    return Case(list(graph.edges), valid_options=["--adjacency", "--header no"])


def write_scipy_graph(path, rng):
    edges = np.unique(make_edges(rng), return_inverse=True)[1].reshape(-1, 2)
    size = edges.max() + 1
    matrix = scipy.sparse.coo_array((rng.uniform(1, 2, len(edges)), edges.T), shape=(size, size))
    if rng.random() < 0.5:
        matrix = (matrix + matrix.T).tocoo()
    with open(path, "wb") as file:
        scipy.io.mmwrite(file, matrix, field=choose_random(rng, None, "pattern"))
    return Case(np.transpose(matrix.coords) + 1, needs_no_options=True)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "write_input",
    [write_pandas_graph, write_numpy_graph, write_networkx_edge_list, write_networkx_adjacency_list, write_scipy_graph],
)
def test_graph_round_trip(tmp_path, write_input, seed):
    rng = np.random.default_rng(seed)
    case = write_input(tmp_path / "graph", rng)
    command = ("pagerank", "--iterations", 2, "--top", 1000, "--partitions", 1 + seed % 5)
    result = read_with_suggested_options(tmp_path / "graph", case, *command)
    graph = nx.DiGraph(np.array(case.expected).tolist())
    ranks = np.linalg.matrix_power(nx.google_matrix(graph), 2).mean(axis=0)
    assert result["edges"] == len(case.expected)
    assert dict(result["top"]) == pytest.approx(dict(zip(graph, ranks, strict=True)), abs=1e-12)
