"""From a request and its backends to a verdict on each."""
