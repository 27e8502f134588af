"""The scheduling directives, by subject. Each changes the record of a Func."""
