"""The `flowjit` command. It stands apart from the package so as not to wait for pyarrow to load."""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(os.path.dirname(__file__)), "flowjit/_native/flowjit")
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # The line editor that a wheel carries would look only where it was built.
    os.environ.setdefault("TERMINFO_DIRS", "/etc/terminfo:/lib/terminfo:/usr/share/terminfo")
    os.execv(program, ["flowjit", *sys.argv[1:]])
