"""Speed, memory and the statistics, measured. Each runs as `python -m benchmarks.NAME`."""
