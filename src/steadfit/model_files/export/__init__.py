"""A model as SQL or as a workbook, to predict without steadfit."""
