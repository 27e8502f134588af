"""One thing has the same names in every command."""

import click
import pytest

from conformance.cli.commands import main


def options_of(command):
    if isinstance(command, click.Group):
        return [option for each in command.commands.values() for option in options_of(each)]
    return [set(each.opts) for each in command.params if isinstance(each, click.Option)]


@pytest.mark.parametrize("names", [{"--html", "--report"}, {"-o", "--out", "--output"}])
def test_a_command_that_has_one_name_has_them_all(names):
    found = [each for each in options_of(main) if each & names]
    assert len(found) > 1
    assert all(each == names for each in found)
