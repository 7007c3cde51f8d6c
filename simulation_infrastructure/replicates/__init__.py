"""One block of replicates on a worker: draw, fit, score."""
