"""`refhalide list`."""

import inspect

import click

from conformance.cli.options import json_option
from conformance.cli.outcome import Outcome, conclude
from conformance.spec.loading import gallery_module
from refhalide import gallery


@click.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the gallery's pipelines and their schedules."""
    lines = []
    entries = {}
    for entry, names in gallery.SCHEDULES.items():
        module = gallery_module(entry)
        schedules = {name: inspect.getdoc(getattr(module, name)) for name in names}
        entries[entry] = {"summary": module.__doc__, "default": names[0], "schedules": schedules}
        lines.append(f"{entry:<26}{module.__doc__}")
        for name, summary in schedules.items():
            lines.append(f"  {f'{entry}:{name}':<24}{summary}{' (default)' if name == names[0] else ''}")
    conclude(lambda: Outcome("\n".join(lines), {"gallery": entries}), as_json)
