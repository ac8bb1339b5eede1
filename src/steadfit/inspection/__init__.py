"""What a fitted model does: effects, explanations, stress tests and batch checks."""
