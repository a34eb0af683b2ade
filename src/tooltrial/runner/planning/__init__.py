"""From an experiment to its arms and trials."""
