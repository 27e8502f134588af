"""The directives as rewrites of a schedule, and what makes each legal."""
