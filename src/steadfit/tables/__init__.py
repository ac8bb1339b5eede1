"""From files and frames to typed columns, and back to files."""
