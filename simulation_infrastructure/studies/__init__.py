"""From names, grids and study files to studies."""
