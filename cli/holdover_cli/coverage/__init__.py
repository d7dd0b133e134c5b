"""`holdover coverage`."""
