"""Random algorithms, schedules, sizes and data, for the Hypothesis strategies and the fuzzer alike."""
