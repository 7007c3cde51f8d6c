"""Handing a model what it wants to know about its rows, such as their weights and groups."""
