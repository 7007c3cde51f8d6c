"""Code that exists only so that programs, runs and models of earlier releases keep working."""
