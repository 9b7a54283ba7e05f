"""Live tests of further agents. They take 3 GB and minutes, so only `.ci/full` runs them."""
