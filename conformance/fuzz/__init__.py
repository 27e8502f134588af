"""Campaigns of random trials, and cutting what fails down to a reproducer."""
