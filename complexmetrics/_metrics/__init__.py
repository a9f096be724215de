"""The metrics, one family to a file: signature, docstring and formula together."""
