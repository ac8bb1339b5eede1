"""From typed columns to a task and to floats."""
