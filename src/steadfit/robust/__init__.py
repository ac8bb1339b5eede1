"""Worst-case losses over a Wasserstein ball, and the solver that minimises them."""
