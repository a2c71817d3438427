"""The program: `cherdask`, or `python -m cherdask`."""

import atexit
import gc

from cherdask.cli.main import main


def run() -> None:
    # The libraries' many lasting objects would be searched for cycles all through their import, and again at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    main(prog_name="cherdask")


if __name__ == "__main__":
    run()
