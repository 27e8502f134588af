"""Targets, and the words of a target string."""
