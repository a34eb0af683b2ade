"""What each engine needs to run a query read-only, streamed and within a time limit."""
