"""The Mahalanobis metric, its priors, and transport distances under it."""
