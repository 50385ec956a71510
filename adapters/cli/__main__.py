"""The entry point, for `confidant` and `python -m adapters.cli`."""

import signal
import sys


def launch() -> None:
    try:
        from adapters.cli.main import main  # Here, because it takes seconds, in which Ctrl+C may come.
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    main()


if __name__ == "__main__":
    launch()
