"""Running on Dask. Only `gpubn.workers.open_workers` imports this, and only when asked to."""
