"""Kills and freezes ranks of real jobs at random times, and checks that the output matches a fault-free run's.

    PYTHONPATH=tests python -m chaos.runner --runs 1000 --jobs 4

A run's index and the seed determine its plan, so `--first N --runs 1` repeats one. The exact timing of faults varies.
"""

import argparse
import collections
import dataclasses
import json
import random
import signal
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from chaos import workloads
from supervised import BIN, TCP, Job

WORKER_TIMEOUT_S = 2
JOB_TIMEOUT_S = 90
SINGLE_KILL = "one worker killed"


@dataclasses.dataclass(frozen=True)
class Fault:
    rank: int
    signal: signal.Signals
    time_fraction: float  # of a fault-free run's duration

    def __str__(self):
        return f"{self.signal.name} to rank {self.rank} at {self.time_fraction:.0%}"


@dataclasses.dataclass(frozen=True)
class Plan:
    app: str
    tcp: bool
    ranks: int = 4
    spares: int = 0
    checkpoints: bool = False
    during_startup: bool = False  # the fault is injected while MPI starts
    faults: tuple[Fault, ...] = ()
    tree_fan_out: int = 16

    def __str__(self):
        return (
            f"{self.app} on {self.ranks} ranks ({self.spares} spare) over {'TCP' if self.tcp else 'shared memory'}"
            f" with fan-out {self.tree_fan_out}{' and checkpoints' * self.checkpoints}: "
            f"{', '.join(map(str, self.faults))}{' of start-up' * self.during_startup}"
        )


@dataclasses.dataclass
class RunResult:
    plan: Plan
    kind: str = "not classified"
    restarts: int = 0
    ranks_lost: int = 0  # and recovered from, by the attempt that finished
    resumed: bool = False
    error: str = ""
    log: str = ""


def list_inner_ranks(ranks, fan_out):
    """The workers that relay messages, if `ranks` are the descendants of one node on its host."""
    child_count = min(fan_out, len(ranks))
    subtrees = [ranks[i * len(ranks) // child_count : (i + 1) * len(ranks) // child_count] for i in range(child_count)]
    return [rank for tree in subtrees if len(tree) > 1 for rank in (tree[0], *list_inner_ranks(tree[1:], fan_out))]


def make_plan(seed, run_index, apps):
    generator = random.Random(f"{seed}/{run_index}")
    tree_fan_out = generator.choice([1, 2, 16])
    ranks = generator.randint(3, 5) if tree_fan_out == 16 else generator.randint(5, 7)
    during_startup = generator.random() < 0.05
    target_ranks = generator.sample(range(ranks), 1 if during_startup else generator.choice([1, 1, 1, 2, 2, 3]))
    if inner_ranks := list_inner_ranks(range(1, ranks), tree_fan_out):
        first_rank = generator.choice(inner_ranks)
        target_ranks = [first_rank, *(rank for rank in target_ranks[1:] if rank != first_rank)]
    # Half of the later faults follow the first closely, so that they occur during its recovery.
    first_time = generator.random()
    time_fractions = [
        first_time,
        *(generator.uniform(first_time, first_time + 0.1 if generator.random() < 0.5 else 1) for _ in target_ranks[1:]),
    ]
    faults = [
        Fault(rank, signal.SIGSTOP if generator.random() < 0.3 else signal.SIGKILL, time_fraction)
        for rank, time_fraction in zip(target_ranks, sorted(time_fractions), strict=True)
    ]
    spares = generator.randint(0, 1)
    return Plan(
        apps[run_index % len(apps)],
        generator.random() < 0.5,
        ranks,
        spares,
        generator.random() < 0.5,
        during_startup,
        tuple(faults),
        tree_fan_out,
    )


def classify_faults(plan, faults):
    effects = {signal.SIGKILL: "killed", signal.SIGSTOP: "frozen"}
    driver_faults = [fault for fault in faults if fault.rank == 0]
    if plan.during_startup:
        return "a rank killed or frozen while MPI starts"
    if driver_faults:
        return f"driver {effects[driver_faults[0].signal]}"
    if len(faults) == 1:
        return f"one worker {effects[faults[0].signal]}"
    return "all workers killed or frozen" if len(faults) == plan.ranks - 1 else "several workers killed or frozen"


class ChaosRunner:
    def __init__(self, input_directory, apps):
        self._input_directory = input_directory
        workloads.make_inputs(input_directory)
        self._expected = {}
        self._duration_s = {}
        for app in apps:
            _, self._expected[app], self._duration_s[app] = self._run_job(Plan(app, tcp=False), 0)

    def _run_job(self, plan, duration_s):
        """Returns a RunResult (None if no fault preceded the job's end), the job's output and its duration."""
        with (
            tempfile.TemporaryDirectory(dir=self._input_directory) as output_directory,
            tempfile.TemporaryDirectory(dir=self._input_directory) as checkpoint_directory,
        ):
            command = [BIN / "rekindle", *workloads.make_arguments(plan.app, self._input_directory), "--threads", 1]
            command += ["--spares", plan.spares, "--worker-timeout", WORKER_TIMEOUT_S]
            if plan.checkpoints:
                command += ["--checkpoint-dir", checkpoint_directory, "--checkpoint-every", 0.02]
            env = {"REKINDLE_TEST_TREE_FAN_OUT": str(plan.tree_fan_out)}
            with Job(*command, ranks=plan.ranks, options=TCP if plan.tcp else (), env=env, cwd=output_directory) as job:
                injected_faults = self._inject_faults(job, plan, duration_s)
                job_result = job.finish(JOB_TIMEOUT_S)
                assert job_result.status == 0, f"exit status {job_result.status}"
                summary = json.loads(job_result.stdout)
                output = (json.dumps(summary["result"]), workloads.digest_outputs(output_directory))
                assert output == self._expected.get(plan.app, output), "the output differs from a fault-free run's"
                result = None
                if injected_faults:
                    recovery = summary["recovery"]
                    counts = job_result.restarts, recovery["ranks_lost"], recovery["resumed_from_round"] > 0
                    result = RunResult(plan, classify_faults(plan, injected_faults), *counts, log=job_result.stderr)
                    assert result.kind != SINGLE_KILL or not job_result.restarts, "one killed worker needed a restart"
                return result, output, summary["seconds"]["total"]

    @staticmethod
    def _inject_faults(job, plan, duration_s):
        if plan.during_startup:
            pids, duration_s = (
                {fault.rank: job.wait_until_spawned(fault.rank) for fault in plan.faults},
                min(duration_s, 0.1),
            )
        else:
            pids = job.wait_until_up()
        start = time.monotonic()
        injected_faults = []
        for fault in plan.faults if pids else ():
            time.sleep(max(0, start + fault.time_fraction * duration_s - time.monotonic()))
            if not job.has_ended() and job.signal(pids[fault.rank], fault.signal) and not job.has_ended():
                injected_faults.append(fault)
        return injected_faults

    def run_plan(self, plan):
        """Repeats the run with halved fault times until a fault precedes the job's end."""
        try:
            for halving_count in range(8):
                if result := self._run_job(plan, self._duration_s[plan.app] / 2**halving_count)[0]:
                    return result
            return RunResult(plan, error="the job always ended before the fault")
        except Exception:
            return RunResult(plan, classify_faults(plan, plan.faults), error=traceback.format_exc(limit=-1))


def run_plans(run_indices, seed, job_count, apps=tuple(workloads.COMMANDS)):
    """Yields each run's index and RunResult."""
    with (
        tempfile.TemporaryDirectory(prefix="rekindle-chaos-") as input_directory,
        ThreadPoolExecutor(job_count) as pool,
    ):
        runner = ChaosRunner(Path(input_directory), apps)
        yield from zip(
            run_indices, pool.map(runner.run_plan, (make_plan(seed, index, apps) for index in run_indices)), strict=True
        )


def format_report(results):
    by_kind = collections.defaultdict(list)
    for result in results:
        by_kind[result.kind].append(result)
    columns = {
        "Over TCP": lambda result: result.plan.tcp,
        "Aimed at an inner node": lambda result: result.plan.tree_fan_out < result.plan.ranks - 1,
        "Recovered live": lambda result: result.ranks_lost > 0,
        "Restarted": lambda result: result.restarts > 0,
        "From a checkpoint": lambda result: result.resumed,
        "Failed": lambda result: result.error != "",
    }
    lines = [f"| Fault | Runs | {' | '.join(columns)} |", "|---" * (len(columns) + 2) + "|"]
    for kind, group in [*sorted(by_kind.items()), ("all", results)]:
        counts = [sum(map(predicate, group)) for predicate in columns.values()]
        lines.append("| " + " | ".join(map(str, [kind, len(group), *counts])) + " |")
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--first", type=int, default=0, help="the index of the first run")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=4, help="concurrent runs; a run is idle for most of its duration")
    parser.add_argument("--apps", nargs="+", choices=workloads.COMMANDS, default=list(workloads.COMMANDS))
    options = parser.parse_args()
    results = []
    for run_index, result in run_plans(
        range(options.first, options.first + options.runs), options.seed, options.jobs, options.apps
    ):
        outcome = f"FAILED\n{result.error}" if result.error else "restarted" if result.restarts else "ok"
        print(f"{run_index}: {result.plan}: {outcome}", file=sys.stderr)
        results.append(result)
    print(format_report(results))
    return int(any(result.error for result in results))


if __name__ == "__main__":
    sys.exit(main())
