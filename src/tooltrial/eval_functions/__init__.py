"""Scorers, the judge and statistics."""
