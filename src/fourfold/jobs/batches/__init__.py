"""Rows that arrive in batches: from a loop, from large files, or on a Dask cluster."""
