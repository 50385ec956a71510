"""The entry point, for `confidant` and `python -m adapters.cli`."""

import os
import signal
import sys


def launch() -> None:
    # After each of the classifier's small products, numpy's own threads would spin and take a core from replies.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        from adapters.cli.main import main  # Here, because it takes seconds, in which Ctrl+C may come.
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    main()


if __name__ == "__main__":
    launch()
