"""`python -m conformance` is the `refhalide` command."""

from refhalide.support.neighbours import our_packages

with our_packages():
    from conformance.cli.commands import main

    main(prog_name="refhalide")
