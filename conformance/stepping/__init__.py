"""The stepper in a terminal, and as an animation."""
