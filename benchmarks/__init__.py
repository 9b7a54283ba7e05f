"""What the monitor costs, each figure beside a floor from the same run: `python -m benchmarks`."""
