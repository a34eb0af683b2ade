"""Every view of a run, built from its folder alone."""
