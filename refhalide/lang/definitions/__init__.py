"""The record behind every handle on a Func, and how definitions are added to it."""
