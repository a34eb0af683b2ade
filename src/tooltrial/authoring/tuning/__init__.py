"""`tooltrial tune`: rewrites what a server says of itself, and tests the result on tasks that it never saw."""
