"""Charts, and the page that presents a model."""
