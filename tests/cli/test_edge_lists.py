"""Edge lists as spreadsheets, NumPy and pandas save them."""

import lzma

import networkx as nx
import pytest
from numerics import get_command_error, get_command_result


def write_pagerank_command(directory, text):
    (directory / "edges.txt").write_text(text)
    return "pagerank", "--input", directory / "edges.txt", "--iterations", 1


@pytest.mark.parametrize(
    "text",
    [
        "1.0,1200.0\n",
        "1.000000000000000000e+00 1.200000000000000000e+03\n",
        "Links from here to there\nsource;target;weight\n1;1200;0,5\n",
        "# edges go from source to target\n1,1200 # first\n",
    ],
)
def test_equivalent_edge_formats(tmp_path, text):
    # After one iteration the target has 0.075 + 0.85 * (0.5 + 0.25).
    assert get_command_result(*write_pagerank_command(tmp_path, text))["top"] == [
        [1200, pytest.approx(0.7125)],
        [1, pytest.approx(0.2875)],
    ]


@pytest.mark.parametrize("line", ["#DIV/0!,2", "#N/A\t2", "1,200\t3", "3;1,200", "1.000;3", "1.2E+11,3", "1.5,2"])
def test_a_malformed_id_is_rejected(tmp_path, line):
    assert "edges.txt:2: expected two vertex ids" in get_command_error(
        *write_pagerank_command(tmp_path, f"1,2\n{line}\n")
    )


@pytest.mark.parametrize("header", ["target,source", ",dst,src", "Id;Source;Target", "# ToNodeId\tFromNodeId"])
def test_a_header_that_names_other_columns_is_rejected(tmp_path, header):
    assert "edges.txt:1: the source must be the first column" in get_command_error(
        *write_pagerank_command(tmp_path, f"{header}\n0,1,2\n")
    )


GRAPH = [(1, 2), (2, 3), (3, 1), (4, 1)]
GRAPH_LINES = "1 2\n2 3\n3 1\n4 1\n"


@pytest.mark.parametrize(
    ("text", "suggested_options", "edges"),
    [
        (",u,v\n0,1,2\n1,2,3\n2,3,1\n3,4,1\n", [], GRAPH),
        ("% sym unweighted\n% 4 4 4\n" + GRAPH_LINES, [], GRAPH + [edge[::-1] for edge in GRAPH]),
        ("0,1\n1,2\n2,3\n3,1\n4,1\n", ["--header yes"], GRAPH),
        ("0,1\n1,2\n2,3\n3,1\n4,1\n", ["--header no"], [(0, 1), *GRAPH]),
        ("0,1,2\n1,2,3\n2,3,1\n3,4,1\n", ["--header no", "--columns 2-3"], GRAPH),
        ("4 4 4\n" + GRAPH_LINES, ["--skip-lines 1"], GRAPH),
        ("to,from\n2,1\n3,2\n1,3\n1,4\n", ["--columns 2,1"], GRAPH),
        ("edge_id,source_id,target_id\n1,4,1\n2,1,2\n3,2,3\n4,3,1\n", ["--columns 2-3"], GRAPH),
        ("1 2 3\n2 3\n3 1 2\n", ["--adjacency"], [(1, 2), (1, 3), (2, 3), (3, 1), (3, 2)]),
    ],
)
def test_suggested_options_yield_the_expected_graph(tmp_path, text, suggested_options, edges):
    (tmp_path / "edges.txt").write_text(text)
    command = ["pagerank", "--input", tmp_path / "edges.txt", "--tolerance", 1e-7, "--partitions", 2]
    for option in suggested_options:
        assert f"use {option}" in get_command_error(*command)
        command += option.split()
    assert dict(get_command_result(*command)["top"]) == pytest.approx(
        nx.pagerank(nx.DiGraph(edges), tol=1e-10, max_iter=1000), abs=1e-5
    )


def test_an_edge_list_can_be_declared_undirected(tmp_path):
    assert get_command_result(*write_pagerank_command(tmp_path, "1 2\n2 2\n"), "--directed", "no")["edges"] == 3


def test_a_size_line_is_detected_in_a_compressed_file(tmp_path):
    text = "20000 100000\n" + "".join(f"{source} {target}\n" for source in range(20000) for target in range(5))
    (tmp_path / "edges.xz").write_bytes(lzma.compress(text.encode()))
    command = ("pagerank", "--input", tmp_path / "edges.xz", "--iterations", 1)
    assert "use --skip-lines 1" in get_command_error(*command)
    assert get_command_result(*command, "--skip-lines", 1)["edges"] == 100_000


@pytest.mark.parametrize(
    "graph", [nx.barabasi_albert_graph(30, 2, 1), nx.barabasi_albert_graph(9000, 3, 1), nx.balanced_tree(2, 4)]
)
def test_a_grown_graph_needs_no_option_unless_it_has_a_default_header(tmp_path, graph):
    text = "\n".join(nx.generate_edgelist(graph, ",", data=False))
    assert get_command_result(*write_pagerank_command(tmp_path, text))["edges"] == graph.number_of_edges()
    assert "use --header yes" in get_command_error(*write_pagerank_command(tmp_path, "0,1\n" + text))


@pytest.mark.parametrize("vertex_count", [4, 30, 1100])
@pytest.mark.parametrize("has_index", [False, True])
def test_an_adjacency_matrix_from_pandas_is_rejected(tmp_path, vertex_count, has_index):
    text = nx.to_pandas_adjacency(nx.cycle_graph(vertex_count, nx.DiGraph)).to_csv(index=has_index)
    assert "may be a matrix" in get_command_error(*write_pagerank_command(tmp_path, text), "--header", "yes")
