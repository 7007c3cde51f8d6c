"""How replicates are planned, seeded, computed and stored."""
