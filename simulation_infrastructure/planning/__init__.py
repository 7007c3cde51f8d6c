"""From a scenario to a plan: recipes, seeds and references, all settled before any work."""
