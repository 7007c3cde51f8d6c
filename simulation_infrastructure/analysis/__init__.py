"""From rows to summaries, paired differences and ranks."""
