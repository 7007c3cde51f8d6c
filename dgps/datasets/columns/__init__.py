"""From cells of text to features, labels, groups and times."""
