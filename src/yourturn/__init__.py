"""Says when a coding agent needs you. The command line is the whole public surface."""
