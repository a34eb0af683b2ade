"""A run folder into one model of its figures."""
