"""The `sidestep` command."""

import signal
import sys
import sysconfig
from pathlib import Path

from . import _native


def main(script: Path | None = None) -> None:
    # Python's handler would only set a flag that the command never reads.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    _native.main(sys.argv[1:], script or Path(sys.argv[0]).absolute())


if __name__ == "__main__":
    main(Path(sysconfig.get_path("scripts"), "sidestep"))
