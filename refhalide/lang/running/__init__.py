"""From records to a frozen Program, which is then bound to data, run or written out."""
