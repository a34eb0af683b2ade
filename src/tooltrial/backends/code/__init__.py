"""Tools as Python functions, and the interpreter that a model's code calls them from."""
