"""Measurements of refhalide that are run by hand and quoted in the docs."""
