"""An error of MPI itself is reported with MPI's text, and not as a dead rank."""

import subprocess

import pytest
from harness import run
from supervised import BIN, run_supervised

# Fails the function FAILING_CALL on the rank FAILING_RANK, through MPI's profiling interface.
FAULT_LIBRARY = r"""
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static int should_fail(const char* name) {
  return !strcmp(getenv("FAILING_CALL"), name) && !strcmp(getenv("FAILING_RANK"), getenv("OMPI_COMM_WORLD_RANK"));
}
int MPI_Comm_split(MPI_Comm parent, int color, int key, MPI_Comm* result) {
  return should_fail("MPI_Comm_split") ? MPI_ERR_NO_MEM : PMPI_Comm_split(parent, color, key, result);
}
int MPI_Isend(const void* data, int count, MPI_Datatype type, int rank, int tag, MPI_Comm comm, MPI_Request* request) {
  return should_fail("MPI_Isend") ? MPI_ERR_NO_MEM : PMPI_Isend(data, count, type, rank, tag, comm, request);
}
int MPI_Ialltoall(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                  MPI_Comm comm, MPI_Request* request) {
  if (should_fail("MPI_Ialltoall")) return MPI_ERR_NO_MEM;
  return PMPI_Ialltoall(out, out_count, out_type, in, in_count, in_type, comm, request);
}
"""


@pytest.fixture(scope="module")
def make_fault_environment(tmp_path_factory):
    """Returns a function that builds the environment in which a call fails on a rank."""
    library = tmp_path_factory.mktemp("mpi-faults") / "faults.so"
    command = ["mpicxx", "-shared", "-fPIC", "-x", "c", "-", "-o", library]
    subprocess.run(command, input=FAULT_LIBRARY, text=True, check=True, timeout=120)
    return lambda call, rank: {"LD_PRELOAD": str(library), "FAILING_CALL": call, "FAILING_RANK": str(rank)}


@pytest.mark.parametrize("rank", [0, 2])
def test_a_start_up_error_is_not_reported_as_a_death(make_fault_environment, rank):
    environment = make_fault_environment("MPI_Comm_split", rank)
    result = run_supervised(BIN / "rekindle", "--version", options=["--max-restarts", 0], env=environment)
    assert result.status == 1
    assert "cannot start MPI: MPI_Comm_split failed: MPI_ERR_NO_MEM" in result.stderr


def test_a_worker_that_cannot_send_is_replaced(make_fault_environment, tmp_path):
    arguments = ["after", "success", "success", "--worker-timeout", 0]
    result = run(
        "test-lifecycle", *arguments, ranks=3, env=make_fault_environment("MPI_Isend", 1), cwd=tmp_path, timeout=60
    )
    assert result.out == "10\n"
    assert "rank 1 error: cannot continue: MPI_Isend with rank 0 failed: MPI_ERR_NO_MEM" in result.err


def test_a_repeatedly_failing_exchange_reports_the_mpi_error(make_fault_environment, tmp_path):
    (tmp_path / "words.txt").write_text("a b c\n" * 100)
    arguments = ["wordcount", "--input", tmp_path / "words.txt", "--partitions", 4]
    result = run("rekindle", *arguments, ranks=3, env=make_fault_environment("MPI_Ialltoall", 1), status=1, timeout=90)
    assert "MPI_Ialltoall failed: MPI_ERR_NO_MEM" in result.err
