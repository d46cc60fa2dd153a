"""The native module and the command, kept apart so that the command starts without NumPy."""

import signal
import sys

from . import native


def main() -> None:
    """Run the `locuskit` command with this process's arguments."""
    # Python's own handler would act only once the job had ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(native.main(["locuskit", *sys.argv[1:]]))
