"""Plants faults in lowering and execution, one at a time, to show that the property tests catch each."""
