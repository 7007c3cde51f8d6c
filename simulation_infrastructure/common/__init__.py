"""What every layer uses: errors, messages, paths, versions, and a scenario's design and classes."""
