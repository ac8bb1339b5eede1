"""The scikit-learn models: validation and bookkeeping around the maths."""
