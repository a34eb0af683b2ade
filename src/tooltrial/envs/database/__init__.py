"""The database env."""
