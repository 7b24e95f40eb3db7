"""The `gplvm` command: the native program that the package carries."""

import os
import signal
import sys
from pathlib import Path

from gplvm import _core


def main() -> None:
    """Replaces this process with the program."""
    program = Path(_core.__file__).parent / "bin" / "gplvm"
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, which would be inherited.
    os.execv(program, [str(program), *sys.argv[1:]])


if __name__ == "__main__":
    main()
