"""One module for each measurement. `benchmarks.suite` lists them."""
