"""Making studies from names, grids and study files."""
