"""Returns the person to a session: `planner` makes a plan as data, and `execute` runs it."""
