"""Making a scenario's plan: its recipes, seeds and references, all settled before any work."""
