"""What a pipeline is given when it runs: buffers, scalars and images."""
