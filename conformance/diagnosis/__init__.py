"""Saying more about a mismatch than where it is."""
