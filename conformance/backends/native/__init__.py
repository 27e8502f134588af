"""The harness for machine code: link it with a small runtime, run it natively or on a simulator, and judge it."""
