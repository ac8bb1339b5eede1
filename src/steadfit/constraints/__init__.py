"""Pairs and triplets of rows, drawn from labels, neighbours and privileged columns."""
