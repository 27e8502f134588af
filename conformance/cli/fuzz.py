"""`refhalide fuzz`."""

import itertools
import math
import re
import signal
import time
from pathlib import Path
from typing import Any

import click

from conformance.cli.options import binding_options, out_option, settings_from, verdict_options
from conformance.cli.outcome import INTERRUPTED, Outcome, conclude
from conformance.fuzz import summary
from conformance.fuzz.campaign import Campaign
from conformance.fuzz.generation.exhaustive import SPACE
from conformance.fuzz.trials import Plan, bench_for
from conformance.support.cleanup import on_sigterm
from conformance.support.pools import pool_of
from refhalide.support.errors import UsageError

EXAMPLES = 100
_TIMEOUT_SECONDS = 30


def _shard(_: click.Context, option: click.Parameter, text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter(f"expected I/N with I from 1 to N, such as 2/4, and got {text!r}.")
    return int(found[1]), int(found[2])


@click.command()
@click.argument("spec", required=False)
@binding_options
@verdict_options(_TIMEOUT_SECONDS)
@click.option(
    "--examples",
    metavar="N",
    type=click.IntRange(1),
    help=f"How many to try. Default: {EXAMPLES}, or no limit with --time.",
)
@click.option(
    "--time",
    "seconds",
    metavar="SECONDS",
    type=click.FloatRange(0, min_open=True),
    help="Start no example after this long. Shrinking follows.",
)
@click.option(
    "--seed",
    metavar="N",
    type=click.IntRange(0),
    default=0,
    show_default=True,
    help="The same seed gives the same examples.",
)
@click.option("--exhaustive", is_flag=True, help="Try every schedule of a small SPEC, within a stated space.")
@click.option("--skip-known", is_flag=True, help="Leave out the faults of Halide that the docs list.")
@click.option("--jobs", metavar="N", type=click.IntRange(1, 1024), default=1, help="How many processes to use.")
@click.option("--shard", metavar="I/N", default="1/1", callback=_shard, help="Run only the I-th of every N examples.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
@click.option(
    "--shrink",
    metavar="N",
    type=click.IntRange(0),
    default=10,
    show_default=True,
    help="How many kinds of failure to shrink fully. With 0, nothing is cut down.",
)
@out_option(metavar="DIR", default="fuzz-failures", show_default=True, help="Where reproducers go.")
def fuzz(as_json: bool, **options: Any) -> None:
    """Check random schedules of SPEC, or with no SPEC, of random pipelines."""
    conclude(lambda: _campaign(**options), as_json)


def _campaign(
    *,
    examples: int | None,
    seconds: float | None,
    shard: tuple[int, int],
    jobs: int,
    scheduler: str | None,
    shrink: int,
    out: Path,
    **options: Any,
) -> Outcome:
    if out.exists() and not out.is_dir():
        raise UsageError(f"--out {out} is not a folder.")
    settings = settings_from(options)
    backends = tuple(dict.fromkeys(options["backends"]))
    plan = Plan(
        options["spec"],
        backends,
        settings,
        options["seed"],
        tuple(options["files"].items()),
        tuple(options["values"].items()),
        options["size"],
        options["exhaustive"],
        shrink > 0,
        options["target"],
        options["skip_known"],
    )
    bench_for.cache_clear()
    space = bench_for(plan).count
    count = examples or (None if seconds else EXAMPLES)
    if space:
        count = min(space, examples or space)
    part, parts = shard
    numbers = itertools.count(part - 1, parts) if count is None else range(part - 1, count, parts)
    campaign = Campaign(plan, out)
    start = time.monotonic()
    is_interrupted = False
    try:
        # CI stops a job with SIGTERM, which should end a campaign as Ctrl-C does.
        with on_sigterm(signal.default_int_handler), pool_of(jobs, scheduler) as (pool, width):
            campaign.search(
                numbers, len(numbers) if isinstance(numbers, range) else None, seconds or math.inf, pool, width
            )
            campaign.shrink(shrink, pool, width)
    except KeyboardInterrupt:
        is_interrupted = True
    notes = ["Interrupted. What was found so far is kept."] if is_interrupted else []
    notes += summary.shortfalls(campaign)
    if space:
        share = "All" if campaign.trials == space else f"Only {campaign.trials:,} of the"
        notes.append(f"{share} {space:,} schedules of this space were tried. {SPACE}")
    if settings.has_tolerance:
        notes.append("The tolerance that was given was in force.")
    return Outcome(
        summary.as_text(campaign, time.monotonic() - start),
        {**summary.as_data(campaign), "interrupted": is_interrupted},
        notes,
        INTERRUPTED if is_interrupted else summary.exit_status(campaign),
    )
