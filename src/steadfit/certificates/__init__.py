"""Looking inside a fitted model, and bounding what a shift can do to it."""
