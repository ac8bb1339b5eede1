"""Losses on squared distances, and the solvers that turn them into a metric."""
