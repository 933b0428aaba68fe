"""What Dask runs in each local worker as it starts."""

import signal


def dask_setup(_worker: object) -> None:
    """Ignore Ctrl-C, which a terminal sends to workers too. The leading process stops them."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
