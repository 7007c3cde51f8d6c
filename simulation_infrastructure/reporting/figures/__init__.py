"""The figures, a module each. They import matplotlib, so are themselves imported on first use."""
