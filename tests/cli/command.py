"""Ways to run the command: to its end, in the background, and on a terminal."""

import fcntl
import os
import pty
import re
import resource
import select
import signal
import struct
import subprocess
import termios
import time
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FLOWJIT = os.environ.get("FLOWJIT", str(ROOT / "build/bin/flowjit"))
# Only a failing test waits this long.
PATIENCE = 60


def flowjit(*words, status=0, stdin="", **options):
    options.setdefault("stdout", subprocess.PIPE)
    options.update({"input": stdin} if isinstance(stdin, str) else {"stdin": stdin})
    done = subprocess.run(
        [FLOWJIT, *words], stderr=subprocess.PIPE, text=True, timeout=PATIENCE, **options
    )
    assert done.returncode == status, done.stderr
    return done


def run(query, *words, **options):
    return flowjit("run", "-e", query, *words, **options)


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return name


def append(name, text):
    with open(name, "a") as file:
        file.write(text)


def read(name):
    return Path(name).read_text()


def files_under(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def file_size_limit(size):
    """For preexec_fn: a disk that takes part of a write, and then no more."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def wait_until(condition, pause=0.005):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return result


class Reader:
    """Text from a descriptor, as it comes."""

    def __init__(self, descriptor):
        self.descriptor = descriptor
        self.bytes = b""
        self.seen = 0

    @property
    def text(self):
        return self.bytes.decode(errors="replace")

    def more(self):
        assert select.select([self.descriptor], [], [], PATIENCE)[0], f"stuck after {self.text!r}"
        try:
            piece = os.read(self.descriptor, 1 << 16)
        except OSError:  # How a terminal tells of its end.
            return False
        self.bytes += piece
        return bool(piece)

    def expect(self, pattern):
        """Waits for a match after the last one."""
        while not (found := re.compile(pattern).search(self.text, self.seen)):
            assert self.more(), f"no {pattern!r} in {self.text!r}"
        self.seen = found.end()
        return found

    def all(self):
        while self.more():
            pass
        return self.text


class Background:
    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()


class Live(Background):
    """`flowjit run -e QUERY`, with a pipe at each end."""

    def __init__(self, query, *words):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            [FLOWJIT, "run", "-e", query, *words], stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0
        )
        self.out = Reader(self.process.stdout.fileno())
        self.err = Reader(self.process.stderr.fileno())
        self.url = None

    def send(self, text):
        self.process.stdin.write(text.encode())

    def end(self, status=0):
        self.process.stdin.close()
        return self.wait(status)

    def stop(self, number=signal.SIGTERM, status=0):
        self.process.send_signal(number)
        return self.wait(status)

    def kill(self):
        return self.stop(signal.SIGKILL, -signal.SIGKILL)

    def wait(self, status=0):
        text = self.out.all()
        self.err.all()
        assert self.process.wait(PATIENCE) == status, self.err.text
        return text

    def get(self, path="/metrics"):
        """Needs `--metrics 0`."""
        self.url = self.url or self.err.expect(r"(http://127\.0\.0\.1:\d+)/metrics")[1]
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(self.url + path, timeout=PATIENCE) as response:
            return response.read().decode()

    def metric(self, name):
        """The sum of the samples whose name and labels start so."""
        lines = [line for line in self.get().splitlines() if line.startswith(f"flowjit_{name}")]
        return sum(float(line.rsplit(" ", 1)[1]) for line in lines)

    def wait_for_rows(self, count):
        wait_until(lambda: self.metric("input_rows_total") == count, pause=0.02)


class Terminal(Background):
    """The command in the foreground of a terminal of its own."""

    def __init__(self, *words, stdout=None, **environment):
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
        inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
        self.process = subprocess.Popen(
            [FLOWJIT, *words],
            stdin=slave,
            stdout=stdout or slave,
            stderr=slave,
            env={**inherited, "TERM": "xterm", "HOME": os.getcwd(), **environment},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)
        self.screen = Reader(self.master)

    def type(self, keys):
        os.write(self.master, keys.encode())

    def wait(self, status=0):
        text = self.screen.all().replace("\r\n", "\n")
        assert self.process.wait(PATIENCE) == status, text
        return text

    def __exit__(self, *_):
        super().__exit__()
        os.close(self.master)


def on_terminal(*words, status=0, **environment):
    with Terminal(*words, **environment) as terminal:
        return terminal.wait(status)
