"""Workers exchange messages and streams through the MPI transport, under a real mpirun."""

from harness import run


def run_scenario(name: str, *args: object, ranks: int = 3, env: dict[str, str] | None = None) -> list[str]:
    """Returns the result of each worker. The ranks skip MPI_Finalize, so mpirun's status is not checked."""
    return run("test-transport", name, *args, ranks=ranks, env=env, status=None, timeout=60).out.splitlines()


def test_two_busy_workers_complete_more_sends_than_the_throttle_admits() -> None:
    assert run_scenario("mutual-flood") == ["ordered=100"] * 2


def test_a_worker_drops_its_transfers_with_a_dead_peer() -> None:
    assert run_scenario("dead-peer") == ["lost=2 unsent=0", "lost"]


def test_an_urgent_message_behind_throttled_ones_interrupts_an_exchange() -> None:
    assert run_scenario("interrupted-exchange") == ["interrupted", "sent"]


def test_one_large_stream_uses_whole_rounds() -> None:
    assert run_scenario("exchange", "one-stream", ranks=6) == ["0 0", f"{8 << 20} 8", "0 0", "0 0", "0 0"]


def test_the_round_count_follows_the_busiest_receiver() -> None:
    assert run_scenario("exchange", "to-one", ranks=6) == [f"{4 << 20} 4", "0 0", "0 0", "0 0", "0 0"]


def test_a_dense_exchange_delivers_every_byte_in_order() -> None:
    results = run_scenario("exchange", "dense", ranks=5, env={"REKINDLE_TEST_MESSAGE_BYTES": "5000"})
    workers = range(1, 5)
    expected = [sum(sender * 100_003 + rank * 7 for sender in workers if sender != rank) for rank in workers]
    assert [int(result.split()[0]) for result in results] == expected
