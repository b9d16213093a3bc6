"""Controls tests/programs/paused_job.cpp."""

from pathlib import Path

from harness import Job


class PausedJob(Job):
    """Its broadcast has `length` 8-byte weights and as many characters. `length` is a multiple of 16."""

    def __init__(self, directory: Path, length: int, *args: object, **options: object) -> None:
        super().__init__("test-paused_job", directory, length, *args, **options)
        self._marker_directory = directory
        self._length = length

    def wait_for_pause(self, name: str) -> None:
        self.wait_until((self._marker_directory / name).exists)

    def resume(self, name: str) -> None:
        self.wait_for_pause(name)
        (self._marker_directory / name).unlink()

    def get_expected_output(self, lost_count: int) -> str:
        total = self._length * (self._length - 1) // 2 + self._length * ord("a")
        return f"sum={total}\nsum={total}\nlost={lost_count}\n"
