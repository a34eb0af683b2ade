"""What a run must reach to pass."""
