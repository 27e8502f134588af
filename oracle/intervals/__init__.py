"""For every point, the interval in which a right implementation may land.

It extends the array form. Each value keeps the oracle's data, and gains a bound on its distance from that.
"""
