"""What a schedule costs on an ordinary processor."""
