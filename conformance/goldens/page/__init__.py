"""The parts of the report's page: its pixel data, its text, its style and its scripts."""
