"""report.html: one self-contained page for a study."""
