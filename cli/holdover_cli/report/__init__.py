"""`holdover report`."""
