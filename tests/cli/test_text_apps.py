"""wordcount, grep, sort and pagerank against Python and networkx."""

import json
import random
import re
from collections import Counter

import networkx as nx
import pytest
from harness import Job, get_real_data_file, run


def get_result(*args, **options):
    return json.loads(run("rekindle", *args, "--json", **options).out)["result"]


def read_parts(directory):
    return b"".join(part.read_bytes() for part in sorted(directory.glob("part-*")))


@pytest.fixture(scope="module")
def prose(tmp_path_factory):
    """Over 65,536 distinct words per partition, of all lengths, some with long common prefixes or invalid UTF-8."""
    rng = random.Random(1)
    prefixes = [b"", b"", b"2024-03-01T12:00:00.", "é".encode(), b"\xff\x00"]
    words = [rng.choice(prefixes) + b"%x" % rng.getrandbits(rng.randint(1, 70)) for _ in range(300_000)]
    lines = [rng.choice([b" ", b"\t "]).join(rng.choices(words, k=rng.randint(0, 9))) for _ in range(100_000)]
    path = tmp_path_factory.mktemp("text") / "prose.txt"
    path.write_bytes(b"first\n" + b"\n".join(lines) + b"\n")
    return path


@pytest.mark.parametrize("ranks", [1, 2, 5])
def test_wordcount_of_alice(ranks):
    result = get_result("wordcount", "--input", get_real_data_file("11-0.txt"), "--top", 3, ranks=ranks)
    assert result == {"words": 29465, "distinct": 6018, "top": [["the", 1664], ["and", 780], ["to", 773]]}


def format_expected_counts(path):
    return b"".join(b"%s\t%d\n" % entry for entry in sorted(Counter(path.read_bytes().split()).items()))


@pytest.mark.parametrize(
    ("ranks", "faults", "extra_options"),
    [(None, None, []), (4, "exchange-round:2", []), (4, "exchange-round:1:2", ["--spares", 1, "--threads", 2])],
)
def test_wordcount_with_a_kill_during_its_shuffle(prose, tmp_path, ranks, faults, extra_options):
    args = ["wordcount", "--input", prose, "--output", tmp_path / "out", "--partitions", 3, "--json", *extra_options]
    report = json.loads(run("rekindle", *args, ranks=ranks, faults=faults).out)
    assert report["recovery"]["ranks_lost"] == (1 if faults else 0)
    assert report["result"]["words"] == len(prose.read_bytes().split())
    assert read_parts(tmp_path / "out") == format_expected_counts(prose)


@pytest.mark.parametrize("spares", [0, 1])
def test_wordcount_with_an_external_kill_during_its_shuffle(prose, tmp_path, spares):
    # The rank stops inside the collective, so the signal arrives during the exchange.
    args = ["wordcount", "--input", prose, "--output", tmp_path / "out", "--spares", spares, "--json"]
    job = Job("rekindle", *args, ranks=4, faults="exchange-round:2:1:stop")
    state = f"/proc/{job.get_pid(2)}/stat"
    job.wait_until(lambda: open(state).read().rsplit(")")[-1].split()[0] == "T")
    job.kill(2)
    result = job.finish()
    assert (result.status, json.loads(result.out)["recovery"]["spares_used"]) == (0, spares)
    assert read_parts(tmp_path / "out") == format_expected_counts(prose)


@pytest.mark.parametrize("patterns", [["2024", "ab"], [r"^[0-9a-f]{3}\s", "1"], ["no such thing"]])
def test_grep(prose, tmp_path, patterns):
    lines = [line for line in prose.read_bytes().splitlines() if all(re.search(p.encode(), line) for p in patterns)]
    args = [argument for pattern in patterns for argument in ("--pattern", pattern)]
    assert get_result("grep", "--input", prose, *args, "--output", tmp_path / "out") == {"count": len(lines)}
    assert read_parts(tmp_path / "out").splitlines() == lines


@pytest.mark.parametrize(("ranks", "extra_options"), [(None, []), (3, ["--memory", "1M", "--partitions", 7])])
def test_sort(prose, tmp_path, ranks, extra_options):
    lines = sorted(prose.read_bytes().splitlines())
    result = get_result("sort", "--input", prose, "--output", tmp_path / "out", *extra_options, ranks=ranks)
    assert result == {"lines": len(lines)}
    assert read_parts(tmp_path / "out").splitlines() == lines


def test_empty_input(tmp_path):
    (tmp_path / "empty").touch()
    assert get_result("wordcount", "--input", tmp_path / "empty") == {"words": 0, "distinct": 0, "top": []}
    assert get_result("sort", "--input", tmp_path / "empty", "--output", tmp_path / "out") == {"lines": 0}
    assert "has no edges" in run("rekindle", "pagerank", "--input", tmp_path / "empty", status=2).err


def test_a_missing_file_is_one_message_and_status_2(tmp_path):
    result = run("rekindle", "wordcount", "--input", tmp_path / "absent.txt", ranks=4, status=2)
    assert (result.out, result.err.count("absent.txt")) == ("", 1)


def test_a_bad_pattern_is_named(prose):
    assert "bad pattern 'a(b'" in run("rekindle", "grep", "--input", prose, "--pattern", "a(b", status=2).err


@pytest.mark.parametrize("command", ["wordcount", "sort", "pagerank"])
def test_an_existing_output_is_rejected(prose, tmp_path, command):
    assert "exists" in run("rekindle", command, "--input", prose, "--output", tmp_path, status=2).err
    assert not list(tmp_path.iterdir())


def read_ranks(directory):
    return {int(vertex): float(rank) for vertex, rank in map(bytes.split, read_parts(directory).splitlines())}


def test_pagerank_of_autonomous_systems(tmp_path):
    result = get_result(
        "pagerank", "--input", get_real_data_file("as20graph.txt"), "--top", 3, "--output", tmp_path / "out"
    )
    assert (result["vertices"], result["edges"], max(read_ranks(tmp_path / "out"))) == (6474, 26467, 65105)
    assert dict(result["top"]) == pytest.approx({701: 0.049668917, 1239: 0.024246348, 3561: 0.022364699}, abs=1e-9)


def make_sparse_graph():
    rng = random.Random(2)
    ids = [rng.getrandbits(64) for _ in range(500)]
    return [(rng.choice(ids[100:]), ids[int(500 * rng.random() ** 3)]) for _ in range(3000)]


@pytest.mark.parametrize("edges", [[(1, 2), (1, 3), (4, 1)], make_sparse_graph()], ids=["dangling", "sparse"])
def test_pagerank_against_networkx_and_across_ranks(tmp_path, edges):
    path = tmp_path / "edges.txt"
    path.write_text("# FromNodeId\tToNodeId\r\n" + "".join(f"{a},{b},0.5\r\n" for a, b in edges))
    args = ["pagerank", "--input", path, "--partitions", 5, "--output"]
    single_process = get_result(*args, tmp_path / "alone")
    ranks = read_ranks(tmp_path / "alone")
    assert ranks == pytest.approx(nx.pagerank(nx.MultiDiGraph(edges), tol=1e-14, max_iter=1000), abs=1e-9)
    assert sum(ranks.values()) == pytest.approx(1, abs=1e-12)
    killed = json.loads(run("rekindle", *args, tmp_path / "killed", "--json", ranks=4, faults="shuffle:2:9").out)
    assert (killed["result"], killed["recovery"]["ranks_lost"]) == (single_process, 1)
    assert read_parts(tmp_path / "killed") == read_parts(tmp_path / "alone")
