"""`python:FILE.py:NAME`: the user's port, in a process of its own."""
