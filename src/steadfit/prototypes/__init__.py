"""Prototype costs for nominal and ordered classes."""
