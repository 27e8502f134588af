"""The `refhalide` command."""

from refhalide.support.neighbours import our_packages


def main() -> None:
    with our_packages():
        from conformance.cli import commands

        commands.main()
