"""What every numba kernel shares."""
