"""The stored records, and the run folder that holds them."""
