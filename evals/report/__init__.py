"""One self-contained page, or one table, about any number of runs."""
