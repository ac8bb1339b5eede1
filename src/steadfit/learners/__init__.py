"""The scikit-learn transformers that learn a metric."""
