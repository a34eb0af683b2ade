"""The math env."""
