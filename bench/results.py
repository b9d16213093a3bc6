"""The benchmark's figures as Markdown tables and a chart."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PEER_TITLES = {
    "spark": "Spark",
    "duckdb": "DuckDB",
    "ripgrep": "ripgrep",
    "sklearn": "scikit-learn",
    "mpi": "plain MPI",
}
MAX_FIRST_RUN_RATIO = 1.3


@dataclass(frozen=True)
class Measurement:
    seconds: float  # the best warm run; for latency, one job of it
    peak_bytes: int  # resident, over all processes
    digest: str
    line: dict[str, Any]  # all that the program printed

    @property
    def first_run_ratio(self) -> float:
        return float(self.line["cold_s"] / self.line["warm_s"])


@dataclass(frozen=True)
class Comparison:
    workload: str
    targets: dict[str, float]  # by peer: times as fast as that peer
    ours: Measurement
    peers: dict[str, Measurement]

    @property
    def fastest_peer(self) -> str:
        return min(self.peers, key=lambda peer: self.peers[peer].seconds)

    @property
    def is_against_mpi(self) -> bool:
        return "mpi" in self.peers

    @property
    def theirs(self) -> Measurement:
        return self.peers[self.fastest_peer]

    @property
    def target(self) -> float:
        return self.targets[self.fastest_peer]

    @property
    def ratio(self) -> float:
        return self.theirs.seconds / self.ours.seconds

    @property
    def agree(self) -> bool:
        return all(peer.digest == self.ours.digest for peer in self.peers.values())


def format_duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.3g} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.1 else f"{seconds:.3g} s"


def format_table(header: list[str], rows: Iterable[list[str]]) -> str:
    """The first column is aligned left, and the others right."""
    lines = [f"| {' | '.join(cells)} |" for cells in [header, *rows]]
    lines.insert(1, "|---|" + "--:|" * (len(header) - 1))
    return "\n".join(lines) + "\n"


def format_target(target: float, is_met: bool) -> str:
    return f"{target:g}" + ("" if is_met else " (missed)")


def format_equality(are_equal: bool) -> str:
    return "equal" if are_equal else "DIFFERENT"


def format_fastest_peer_table(comparisons: list[Comparison]) -> str:
    header = [
        "Workload",
        "Rekindle",
        "Fastest peer",
        "Times as fast",
        "Target",
        "First run",
        "Times the warm run",
        "Limit",
    ]
    rows = (
        [
            c.workload,
            format_duration(c.ours.seconds),
            f"{PEER_TITLES[c.fastest_peer]}, {format_duration(c.theirs.seconds)}",
            f"{c.ratio:.1f}",
            format_target(c.target, c.ratio >= c.target),
            format_duration(c.ours.seconds * c.ours.first_run_ratio),
            f"{c.ours.first_run_ratio:.2f}",
            format_target(MAX_FIRST_RUN_RATIO, c.ours.first_run_ratio <= MAX_FIRST_RUN_RATIO),
        ]
        for c in comparisons
    )
    return format_table(header, rows)


def format_all_peers_table(comparisons: list[Comparison]) -> str:
    header = ["Workload and peer", "Peer", "Times as fast", "Target", "Rekindle's memory", "Peer's memory", "Digests"]
    rows = (
        [
            f"{c.workload}, {PEER_TITLES[peer]}",
            format_duration(theirs.seconds),
            f"{theirs.seconds / c.ours.seconds:.1f}",
            format_target(c.targets[peer], theirs.seconds / c.ours.seconds >= c.targets[peer]),
            f"{c.ours.peak_bytes / 1e9:.2f} GB",
            f"{theirs.peak_bytes / 1e9:.2f} GB",
            format_equality(theirs.digest == c.ours.digest),
        ]
        for c in comparisons
        for peer, theirs in c.peers.items()
    )
    return format_table(header, rows)


def format_mpi_table(comparisons: list[Comparison]) -> str:
    rows = (
        [
            c.workload,
            format_duration(c.ours.seconds),
            format_duration(c.theirs.seconds),
            f"{1 / c.ratio:.2f}",
            format_target(1 / c.target, c.ratio >= c.target),
            format_equality(c.agree),
        ]
        for c in comparisons
    )
    return format_table(["Workload", "Rekindle", "Plain MPI", "Times as long", "Limit", "Digests"], rows)


def format_tables(comparisons: list[Comparison]) -> str:
    tables = []
    if against_engines := [c for c in comparisons if not c.is_against_mpi]:
        tables += [format_fastest_peer_table(against_engines), format_all_peers_table(against_engines)]
    if against_mpi := [c for c in comparisons if c.is_against_mpi]:
        tables.append(format_mpi_table(against_mpi))
    return "\n".join(tables)


def save_chart(comparisons: list[Comparison], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 1.4 + 0.5 * len(comparisons)), layout="constrained")
    times, ratios, memory = figure.subplots(1, 3, sharey=True)
    rows = range(len(comparisons))
    systems = {
        "Rekindle": (-0.2, "#d95f02", [c.ours for c in comparisons]),
        "The fastest peer": (0.2, "#7570b3", [c.theirs for c in comparisons]),
    }
    for name, (offset, color, runs) in systems.items():
        positions = [row + offset for row in rows]
        bars = times.barh(positions, [run.seconds for run in runs], 0.4, color=color, label=name, log=True)
        times.bar_label(bars, [format_duration(run.seconds) for run in runs], padding=3, fontsize=8)
        bars = memory.barh(positions, [run.peak_bytes / 1e9 for run in runs], 0.4, color=color)
        memory.bar_label(bars, fmt="%.2f", padding=3, fontsize=8)
    ratios.barh(rows, [c.ratio for c in comparisons], 0.6, color="#d95f02", log=True)
    ratios.scatter([c.target for c in comparisons], rows, marker="|", s=400, color="black", label="Target", zorder=3)
    for row, c in enumerate(comparisons):
        ratios.text(1.1 * max(c.ratio, c.target), row, f"{c.ratio:.1f}", va="center", fontsize=8)

    times.set_yticks(
        rows,
        [
            f"{c.workload} / {PEER_TITLES[c.fastest_peer]}" + ("" if c.agree else " (digests differ)")
            for c in comparisons
        ],
    )
    times.invert_yaxis()
    for axes, title in ((times, "Seconds"), (ratios, "Times as fast"), (memory, "Peak memory, GB")):
        axes.set_title(title)
        axes.margins(x=0.2)
        axes.spines[["top", "right"]].set_visible(False)
    ratios.set_xlim(left=min(1, *(c.ratio / 2 for c in comparisons)))
    figure.legend(loc="outside lower center", ncols=3, frameon=False, markerscale=0.5)
    figure.savefig(path, metadata={"Date": None})
