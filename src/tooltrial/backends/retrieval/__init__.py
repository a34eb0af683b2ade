"""Finds the tools that fit a query."""
