"""What Dask runs in each local worker as it starts."""

import signal


def dask_setup(_worker: object) -> None:
    """A terminal sends Ctrl-C to the workers too. The leading process stops them in good order."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
