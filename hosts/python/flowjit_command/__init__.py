"""The `flowjit` command. It stands apart from the package so as not to wait for pyarrow to load."""

import os
import signal
import sys


def pass_terminal_description() -> None:
    """The ncurses in a wheel files these by number, as `78/xterm`, and so misses the system's."""
    name = os.environ.get("TERM", "")
    for folder in (
        os.environ.get("TERMINFO"),
        "/etc/terminfo",
        "/lib/terminfo",
        "/usr/share/terminfo",
    ):
        if folder and os.path.isfile(path := f"{folder}/{name[:1]}/{name}"):
            with open(path, "rb") as description:
                os.environ["TERMINFO"] = "hex:" + description.read().hex()
            return


def main() -> None:
    program = os.path.join(os.path.dirname(os.path.dirname(__file__)), "flowjit/_native/flowjit")
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    if sys.argv[1:2] == ["repl"]:
        pass_terminal_description()
    os.execv(program, ["flowjit", *sys.argv[1:]])
