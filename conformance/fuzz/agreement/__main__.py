"""python -m conformance.fuzz.agreement MEASURE"""

import sys
from collections import defaultdict
from collections.abc import Iterable
from textwrap import indent

import click

from conformance.errors import EXIT_STATUS, status_of
from conformance.fuzz.agreement.measures import GALLERY, MEASURES, Survey
from conformance.fuzz.agreement.outcome import Outcome
from conformance.fuzz.generation.profiles import PROFILES
from conformance.recipes.recording import recipe_of
from conformance.recipes.script import script_of
from conformance.support import progress
from conformance.support.pools import pool_of
from refhalide.support.errors import HalideError

_NUMBERS_LISTED = 12


@click.command(context_settings={"show_default": True})
@click.argument("measure", type=click.Choice(list(MEASURES)))
@click.option(
    "--profile", type=click.Choice([*PROFILES, GALLERY]), default="default", help="What kind of program to draw."
)
@click.option("--backend", "backends", multiple=True, default=Survey.backends, help="For `values`. May be repeated.")
@click.option("--fast-math", is_flag=True, help="For `values` and `slips`.")
@click.option("--target", default=Survey.target, help="For `passes`.")
@click.option("--examples", type=click.IntRange(1), default=100)
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option("--jobs", type=click.IntRange(1), default=1, help="How many processes to use.")
@click.option("--show", type=click.IntRange(0), metavar="N", help="Print one example as a script, with its outcomes.")
@click.option("--shrink", metavar="CHECK", help="With --show, first cut it down while this check keeps its outcome.")
def main(
    measure: str,
    profile: str,
    backends: tuple[str, ...],
    fast_math: bool,
    target: str,
    examples: int,
    seed: int,
    jobs: int,
    show: int | None,
    shrink: str | None,
) -> None:
    """Count how often random programs agree by MEASURE. The exit status is 1 if any gives wrong values or a fault."""
    survey = Survey(measure, profile, seed, backends, fast_math, target)
    if shrink and show is None:
        raise click.UsageError("--shrink needs --show.")
    try:
        outcomes = _count(survey, examples, jobs) if show is None else _show(survey, show, shrink)
    except HalideError as error:
        click.echo(error, err=True)
        sys.exit(EXIT_STATUS[status_of(error)])
    sys.exit(int(any(each.is_failure for each in outcomes)))


def _count(survey: Survey, examples: int, jobs: int) -> list[Outcome]:
    found: list[tuple[int, Outcome]] = []
    with pool_of(jobs, None) as (pool, _), progress.counting(survey.measure, examples, "examples") as advance:
        results = pool.map(survey.run, range(examples)) if pool else map(survey.run, range(examples))
        for number, outcomes in enumerate(results):
            found += [(number, each) for each in outcomes]
            advance(1)
    click.echo(f"{examples:,} examples of seed {survey.seed}, with the profile {survey.profile}.")
    _tabulate(found)
    return [outcome for _, outcome in found]


def _tabulate(found: Iterable[tuple[int, Outcome]]) -> None:
    table: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number, outcome in found:
        table[outcome.check][outcome.label].append(number)
    for check, labels in sorted(table.items()):
        click.echo(check)
        total = sum(map(len, labels.values()))
        for label, numbers in sorted(labels.items(), key=lambda item: -len(item[1])):
            listed = " ".join(map(str, numbers[:_NUMBERS_LISTED]))
            more = " ..." if len(numbers) > _NUMBERS_LISTED else ""
            click.echo(f"{len(numbers):>7,} {len(numbers) / total:>6.1%}  {label}: {listed}{more}")


def _show(survey: Survey, number: int, shrink: str | None) -> list[Outcome]:
    """All that follows the script is a comment, so the output can be saved as a SPEC."""
    request = survey.shrunk(number, shrink) if shrink else survey.draw(number)
    outcomes = survey.outcomes(request)
    click.echo(script_of(recipe_of(request)))
    for each in outcomes:
        click.echo(indent(f"{each.check}: {each.label}\n{indent(each.detail, '  ')}".rstrip(), "# "))
    return outcomes


if __name__ == "__main__":
    main()
