"""Types, variables and expressions, and the functions that build expressions."""
