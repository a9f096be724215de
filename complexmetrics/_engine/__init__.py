"""Statistics that merge, and the runners that compute them. Nothing here names a metric."""
