"""The command line."""

from pathlib import Path
from textwrap import indent

import click
from tqdm import tqdm  # type: ignore[import-untyped, unused-ignore]

from benchmarks.forking import WorkerError

from .compare import CLASSES, compare
from .program import Program, render
from .reference import DEFAULT_CACHE, halide_record
from .schedules import PROFILES, generate
from .shrink import shrink
from .survey import survey


@click.command(context_settings={"show_default": True})
@click.option("--examples", type=click.IntRange(1), default=2000, help="How many schedules Halide must accept.")
@click.option("--seed", type=int, default=0)
@click.option("--profile", type=click.Choice(PROFILES), default="core")
@click.option("--jobs", type=click.IntRange(1), default=1)
@click.option("--cache", type=click.Path(file_okay=False, path_type=Path), default=DEFAULT_CACHE)
@click.option("--halide-only", is_flag=True, help="Only fill the cache of what Halide does.")
@click.option("--show", "shown", type=click.IntRange(0), metavar="CASE", help="Print a case and its differences.")
@click.option("--shrink", "shrunk", type=click.IntRange(0), metavar="CASE", help="Reduce a case, then print it.")
@click.option("--keep", type=click.Choice(list(CLASSES)), help="The class that --shrink keeps; else the gravest.")
def main(
    examples: int,
    seed: int,
    profile: str,
    jobs: int,
    cache: Path,
    halide_only: bool,
    shown: int | None,
    shrunk: int | None,
    keep: str | None,
) -> None:
    """Run random scheduled programs on real Halide and on refhalide, and compare values, stores and allocations."""
    try:
        if shrunk is not None:
            _show(_shrink(generate(seed, shrunk, profile), keep, cache, halide_only), cache, halide_only)
        elif shown is not None:
            _show(generate(seed, shown, profile), cache, halide_only)
        else:
            with tqdm(total=examples, disable=None, leave=False) as bar:
                result = survey(
                    examples,
                    seed=seed,
                    profile=profile,
                    jobs=jobs,
                    cache=cache,
                    halide_only=halide_only,
                    progress=bar.update,
                )
            click.echo(result.halide_summary() if halide_only else result.summary())
    except WorkerError as error:
        raise click.ClickException(str(error)) from error


def _shrink(program: Program, keep: str | None, cache: Path, halide_only: bool) -> Program:
    def signature(candidate: Program) -> dict[str, str]:
        """Each class of difference, with enough of an error's text that shrinking cannot drift to another error."""
        differences = compare(candidate, cache, halide_only=halide_only).differences
        return {name: _gist(name, differences[name]) for name in CLASSES if name in differences}

    found = signature(program)
    kept = keep or next(iter(found), "")
    if kept not in found:
        raise click.ClickException(f"nothing to shrink: this case's differences are {list(found)}")
    return shrink(program, lambda candidate: signature(candidate).get(kept) == found[kept])


def _gist(difference: str, text: str) -> str:
    if difference == "exception":
        return text.splitlines()[-1].partition(":")[0]
    if difference in ("accepted", "refused", "halide-crashed"):
        return " ".join([word for word in text.split() if word.isalpha() and len(word) > 3][:3])
    return ""


def _show(program: Program, cache: Path, halide_only: bool) -> None:
    """Everything after the script is a comment, so the output can be saved and run."""
    script = render(program)
    record = halide_record(script, cache)
    lines = [f"Halide: {record.status} {record.message}".rstrip()]
    differences = compare(program, cache, halide_only=halide_only).differences
    lines += [f"{name}: {differences[name]}" for name in CLASSES if differences.get(name) not in (None, record.message)]
    if "accepted" in differences:
        lines.append(f"accepted: {CLASSES['accepted']}")
    if not differences and not halide_only:
        lines.append("no difference" if record.status in ("accepted", "refused") else "not compared")
    click.echo(script + indent("\n".join(lines), "# "))


if __name__ == "__main__":
    main()
