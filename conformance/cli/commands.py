"""The command line. Each command has a module, and its docstring is its help."""

import click

from conformance.cli.audit import audit
from conformance.cli.check import check
from conformance.cli.compare import compare
from conformance.cli.conform import conform
from conformance.cli.doctor import doctor
from conformance.cli.exec import exec_
from conformance.cli.explain import explain
from conformance.cli.fuzz import fuzz
from conformance.cli.gen import gen
from conformance.cli.golden import golden
from conformance.cli.inspect import inspect
from conformance.cli.list import list_
from conformance.cli.report import report
from conformance.cli.run import run
from conformance.cli.step import step


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="refhalide")
def main() -> None:
    """A reference interpreter for Halide: check that a schedule keeps the algorithm's answer.

    SPEC is FILE.py:NAME, where NAME is a Func, a Pipeline, a Generator or a function of no arguments that returns one,
    or FILE.hlpipe, or a recording of audit, or a gallery entry such as blur or blur:sliding.

    \b
    Exit status: 0 all agree
                 1 a mismatch or a finding
                 2 bad usage, a bad file or an illegal program
                 3 a missing tool or an unsupported feature
    """


_COMMANDS = audit, check, compare, conform, doctor, exec_, explain, fuzz, gen, golden, inspect, list_, report, run, step
for _command in _COMMANDS:
    main.add_command(_command)
