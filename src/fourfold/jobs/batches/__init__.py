"""Rows that arrive in batches: from a loop, from large files, or on a Dask cluster.

A batch is checked by itself (`intake`) and joins a `State`, which knows what all batches have shown
(`task_facts`) and keeps a `Tally`. A tally holds rows as they came (`held_rows`) until they are
many; then it replaces them by the summaries that a `Plan` lists (`summarised`). `reporting`
measures held rows just as `evaluate` does, and otherwise the summaries and the `kept_scores`.

The ways in are `accumulator`, `tables` and `scanning` for files, `partitions`, `cluster` and
`workers` for Dask, and `merging` for states that `saving` wrote.
"""
