"""A copy of the database for each trial, and the comparison of its tables with those that the gold leaves."""
