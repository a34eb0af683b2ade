"""The search env."""
