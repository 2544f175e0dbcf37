"""Pages that are one file and work offline: the report and the explorer."""
