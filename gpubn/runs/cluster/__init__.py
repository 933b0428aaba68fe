"""Running on Dask. Only `gpubn.runs.workers.open_workers` imports this, and only when asked to."""
