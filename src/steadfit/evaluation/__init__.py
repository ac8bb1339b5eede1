"""Judging a model: on another table, or against baselines on held-out rows."""
