"""Runs a command on a pseudo-terminal, as a user's terminal window would."""

import contextlib
import os
import pty
import re
import select
import signal
import subprocess
import termios
import time

from harness import AS_ROOT


class Terminal:
    def __init__(self, command, env=None, cwd=None, columns=100):
        self._master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (30, columns))
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *map(str, command)],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env={**os.environ, **AS_ROOT, "TERM": "xterm", **(env or {})},
            cwd=cwd,
        )
        self._slave = slave
        self._bytes = b""
        self._match_end = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGTERM)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(10)
            self.process.kill()
            self.process.wait()
        os.close(self._master)
        os.close(self._slave)

    @property
    def text(self):
        """All output, including control sequences."""
        return self._bytes.decode(errors="replace").replace("\r\n", "\n")

    @property
    def echoes(self):
        """False while a line editor has disabled echo."""
        return bool(termios.tcgetattr(self._slave)[3] & termios.ECHO)

    def _read(self, timeout):
        if ready := select.select([self._master], [], [], timeout)[0]:
            self._bytes += os.read(self._master, 65536)
        return bool(ready)

    def wait_until(self, condition, timeout=60):
        deadline = time.monotonic() + timeout
        while not (result := condition()):
            assert time.monotonic() < deadline, f"timed out after {timeout} s; terminal output:\n{self.text!r}"
            self._read(0.01)
        return result

    def type(self, keys):
        os.write(self._master, keys.encode())

    def expect(self, pattern):
        """Waits for `pattern`, and returns the output from the end of the previous match to the end of this one."""
        result = self.wait_until(lambda: re.search(pattern, self.text[self._match_end :]))
        begin, self._match_end = self._match_end, self._match_end + result.end()
        return self.text[begin : self._match_end]

    def finish(self):
        self.wait_until(lambda: self.process.poll() is not None)
        while self._read(0):
            pass
        return self.process.returncode

    def get_visible_lines(self):
        """The lines that stay visible, for programs that redraw a line from its start and erase the rest."""
        plain = re.sub(r"\x1b\[\??\d*[hlK]", "", self.text)
        return [line.rsplit("\r", 1)[-1] for line in plain.split("\n") if line.rsplit("\r", 1)[-1]]
