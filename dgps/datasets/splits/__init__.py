"""Which rows of a table train and which rows test."""
