"""The stepper as an animation."""
