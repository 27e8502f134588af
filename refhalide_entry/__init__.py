"""The command and the pytest plugin start here, under a name that no other project has.

If they started in `conformance`, they would hide a project's own package of that name, or be hidden by it.
"""
