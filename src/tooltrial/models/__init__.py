"""Chat models by id, with their usage and prices."""
