"""`refhalide inspect`."""

import shlex
from typing import Any

import click

from conformance.cli.options import loaded, pipeline_options
from conformance.cli.outcome import Outcome, conclude
from conformance.exploration.starting import Starter
from conformance.exploration.variations import Variation
from conformance.spec import describing
from conformance.support import progress


@click.command()
@pipeline_options
def inspect(as_json: bool, **options: Any) -> None:
    """List the inputs, Params, outputs and constraints, and a command that checks it."""

    def work() -> Outcome:
        spec = loaded(options)
        data = describing.as_data(spec.pipeline._freeze(), spec)
        with progress.waiting("looking for options"):
            start = Starter(spec, options["files"], options["size"]).start()
        words = ["refhalide", "check", options["spec"]]
        words += (start.variation | Variation(options["size"], spec.buffers, options["values"])).flags()
        for flag, pairs in (("--input", options["files"]), ("--constrain", options["constraints"])):
            words += [word for name, text in pairs.items() for word in (flag, f"{name}={text}")]
        words += [word for name in ("target", "autoschedule") if options[name] for word in (f"--{name}", options[name])]
        data["command"] = shlex.join(words)
        notes = list(spec.notes)
        if start.error:
            notes.append(f"No options were found under which it runs. With these: {start.error}")
        return Outcome(f"{describing.as_text(data)}\n\nTo check it\n  {data['command']}", data, notes)

    conclude(work, as_json)
