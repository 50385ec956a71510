"""Logging, to stderr."""

import logging


def configure(level: int) -> None:
    # Libraries stay at WARNING: below it they log addresses and payloads.
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    for ours in ("adapters", "bot", "memory"):
        logging.getLogger(ours).setLevel(level)
