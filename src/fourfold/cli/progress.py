"""A bar on the terminal while files are read in batches."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(name: str, rows: int) -> Iterator[Callable[[int], None]]:
    """Show how many of about `rows` have been read, and leave no trace afterwards."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    from fourfold.render.blocks import printable

    columns = (
        TextColumn("Reading {task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.completed:,} rows"),
        TimeRemainingColumn(),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(printable(name), total=rows)
        yield lambda done: bar.update(task, completed=done, total=max(rows, done))
