"""python -m tests.mutation [NAME]..."""

import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import click

from .catalogue import named
from .experiment import PROJECT, copy_of, run_tests
from .mutant import ExperimentError, Mutant


@click.command(context_settings={"show_default": True})
@click.argument("names", nargs=-1)
@click.option("--jobs", type=click.IntRange(1), default=1, help="How many mutants to test at once.")
@click.option("--control/--no-control", default=True, help="First check that the tests pass with no fault planted.")
@click.option("--list", "only_list", is_flag=True, help="Print the names, and run nothing.")
def main(names: tuple[str, ...], jobs: int, control: bool, only_list: bool) -> None:
    """Plant each fault in a copy of the project, and run the property tests on it.

    NAMES picks the mutants whose name contains one of them. The exit status is 1 if a mutant survives, and 2 if the
    experiment could not be run.
    """
    try:
        mutants = named(names)
        if only_list:
            click.echo("\n".join(mutant.name for mutant in mutants))
            return
        caught = _count_caught(mutants, jobs, control)
    except ExperimentError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2)
    click.echo(f"\nCaught {caught} of {len(mutants)}.")
    if not control:
        click.echo("The control was not run.")
    sys.exit(0 if caught == len(mutants) else 1)


def _count_caught(mutants: Sequence[Mutant], jobs: int, control: bool) -> int:
    # One snapshot serves the whole run, so that editing the project meanwhile cannot pass for a catch.
    with copy_of(PROJECT) as snapshot:
        for mutant in mutants:
            mutant.source(snapshot)
        if control:
            clean = run_tests(snapshot, None)
            if clean.test:
                raise ExperimentError(f"The tests fail with no fault planted:\n{clean.output}")
            click.echo(f"Control: all {clean.programs} programs pass, in {clean.seconds:.0f} s.\n")
        click.echo("| Fault | Caught as | By | Programs | Seconds |\n|---|---|---|--:|--:|")
        caught = 0
        pool = ThreadPoolExecutor(jobs)
        try:
            for mutant, found in zip(mutants, pool.map(partial(run_tests, snapshot), mutants), strict=True):
                caught += bool(found.test)
                verdict = f"{found.symptom} | {found.test}" if found.test else "SURVIVED | "
                click.echo(f"| {mutant.name} | {verdict} | {found.programs} | {found.seconds:.0f} |")
        finally:
            pool.shutdown(cancel_futures=True)
    return caught


if __name__ == "__main__":
    main()
