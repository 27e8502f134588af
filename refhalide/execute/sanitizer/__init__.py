"""What the sanitizer looks for, and how it reports it."""
