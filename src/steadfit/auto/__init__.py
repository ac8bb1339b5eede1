"""From a raw data frame to a model, with nothing to choose."""
