"""The Hexagon harness: link code with a small runtime, run it on a simulator, and read what it did."""
