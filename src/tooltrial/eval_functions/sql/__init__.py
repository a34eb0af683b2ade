"""Grades a query by its result."""
