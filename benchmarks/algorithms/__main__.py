"""The command line."""

import itertools
from collections import Counter
from pathlib import Path

import click

import refhalide
from benchmarks.forking import WorkerError

from .compare import OUTCOMES, compare
from .reference import DEFAULT_CACHE
from .scripts import FEATURES, generate
from .shrink import shrink


@click.command(context_settings={"show_default": True})
@click.option("--examples", type=click.IntRange(1), default=1000, help="How many to compare on all three.")
@click.option("--seed", type=int, default=0)
@click.option("--cache", type=click.Path(file_okay=False, path_type=Path), default=DEFAULT_CACHE)
@click.option("--show", "shown", type=click.IntRange(0), metavar="CASE", help="Print one case and its verdict.")
@click.option("--shrink", "shrinks", is_flag=True, help="With --show, first cut the case down.")
def main(examples: int, seed: int, cache: Path, shown: int | None, shrinks: bool) -> None:
    """Compare random algorithms on the oracle, the executor and real Halide. Exits with 1 if any differs."""
    try:
        if shown is None:
            raise SystemExit(not _survey(examples, seed, cache))
        script = generate(seed, shown).script
        if shrinks:
            gist = _gist(script, cache)
            script = shrink(script, lambda smaller: _gist(smaller, cache) == gist)
        click.echo(f"{script}\n# {' '.join(' '.join(compare(script, cache)).split())}")
    except WorkerError as error:
        raise click.ClickException(str(error)) from error


def _gist(script: str, cache: Path) -> tuple[str, str] | None:
    """The outcome, with enough of an error's text that shrinking cannot drift to another error."""
    try:
        outcome, detail = compare(script, cache)
    except (refhalide.HalideError, NameError, TypeError, ValueError, AttributeError):
        return None
    return outcome, "" if detail.startswith("element") else detail[:28]


def _survey(examples: int, seed: int, cache: Path) -> bool:
    outcomes: Counter[str] = Counter()
    features: Counter[str] = Counter()
    for case in itertools.count():
        algorithm = generate(seed, case)
        outcome, detail = compare(algorithm.script, cache)
        outcomes[outcome] += 1
        if outcome not in ("undefined", "Halide fails"):
            features.update(algorithm.features)
        if outcome not in ("agree", "undefined"):
            click.echo(f"case {case}: {outcome}: {' '.join(detail.split())[:200]}")
        if outcomes.total() - outcomes["undefined"] - outcomes["Halide fails"] == examples:
            break
    for outcome, meaning in OUTCOMES.items():
        click.echo(f"{outcomes[outcome]:6}  {outcome}: {meaning}")
    click.echo("Compared cases with each feature: " + ", ".join(f"{name} {features[name]}" for name in FEATURES))
    return outcomes["agree"] == examples


if __name__ == "__main__":
    main()
