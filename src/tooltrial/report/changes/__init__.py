"""What differs between two runs, or two sets of tools."""
