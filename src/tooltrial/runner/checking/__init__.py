"""What can be known before a token is spent."""
