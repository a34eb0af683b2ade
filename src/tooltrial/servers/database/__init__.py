"""The database server: SQL or plain language in, rows out, and never a write."""
