"""Do random stencils, under random reuse buffers and banks, equal the oracle in the replay and in compiled C++?"""

import random
import sys
from collections import Counter

import click

from conformance.fuzz.generation.dice import Dice
from conformance.fuzz.generation.requests import stencil_request
from conformance.support.settings import Settings
from conformance.verdict.checking import check_request
from conformance.verdict.report import Result


def verdict(seed: int, number: int, backend: str) -> tuple[Result, set[str]]:
    """Also gives the directives that the program has."""
    request = stencil_request(Dice(random.Random(f"{seed} {number}").randrange))
    [result] = check_request(request, [backend], Settings(full=True)).results
    return result, {each.name for each in request.program.directives}


@click.command(context_settings={"show_default": True})
@click.option("--examples", default=500, help="How many that have a reuse buffer to replay.")
@click.option("--compiled", default=100, help="How many of them to compile too.")
@click.option("--seed", default=0)
def main(examples: int, compiled: int, seed: int) -> None:
    """The exit status is 1 unless all match."""
    statuses, reached, number = Counter[tuple[str, str]](), Counter[str](), 0
    while reached["reuse_at"] < examples:
        result, used = verdict(seed, number, "replay")
        results = [
            result,
            *[verdict(seed, number, "hls")[0] for _ in range("reuse_at" in used and reached["reuse_at"] < compiled)],
        ]
        for each in results:
            statuses[each.backend, each.status] += 1
            if each.status != "match":
                click.echo(f"{number}: {each}")
        reached.update(used)
        number += 1
    click.echo("\n".join(f"{count:>6} {backend}: {status}" for (backend, status), count in statuses.items()))
    click.echo(", ".join(f"{name} {count}" for name, count in sorted(reached.items())))
    sys.exit(any(status != "match" for _, status in statuses))


if __name__ == "__main__":
    main()
