"""Real datasets: reading them, and cross-validating on them."""
