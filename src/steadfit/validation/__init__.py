"""Checks of parameters and targets, folds, and the figures that score predictions."""
