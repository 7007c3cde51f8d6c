"""What a run leaves behind: plain data, from which every table and figure is made."""
