"""`tooltrial draft`: tasks whose labels a live server returned."""
