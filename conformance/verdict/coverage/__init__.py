"""What of a pipeline never ran."""
