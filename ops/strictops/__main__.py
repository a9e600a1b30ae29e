"""python -m strictops: describes the build, or runs a command."""

import argparse
import importlib
import sys

from . import info

# Each is a module with main(argv).
COMMANDS = {
    "bench": "time strictops beside its peers",
    "diff": "compare two checkpoints",
    "verify": "check that this machine gives the stored bits",
}


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m strictops",
        description="With no command, describes this build, and builds its binding if need be.",
    )
    parser.add_argument(
        "command",
        nargs="?",
        choices=COMMANDS,
        help="; ".join(f"{name}: {purpose}" for name, purpose in COMMANDS.items()),
    )
    command = parser.parse_args(sys.argv[1:2]).command
    if command is None:
        print(info())
        return 0
    status: int = importlib.import_module(f"strictops.{command}").main(sys.argv[2:])
    return status


if __name__ == "__main__":
    sys.exit(main())
