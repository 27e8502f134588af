"""The stepper in a browser."""
