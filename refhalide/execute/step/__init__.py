"""The stepping engine, which runs one store at a time and defines the order of events."""
