"""The losses. Each is a small object on one interface, `base.RowLoss`."""
