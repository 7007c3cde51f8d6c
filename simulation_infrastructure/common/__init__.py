"""What every layer uses: errors, paths, messages, versions and the records of a run."""
