"""Worked examples, one JSON file per env."""
