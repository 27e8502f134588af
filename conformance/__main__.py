"""`python -m conformance` is the `refhalide` command."""

from conformance.cli.commands import main

main(prog_name="refhalide")
