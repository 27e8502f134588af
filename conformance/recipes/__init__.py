"""A request as plain data, which can be edited, and written out as a script for either implementation."""
