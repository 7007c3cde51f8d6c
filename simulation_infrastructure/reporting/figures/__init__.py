"""The figures. They import matplotlib, so are themselves imported on first use."""
