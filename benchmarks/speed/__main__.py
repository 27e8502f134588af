"""python -m benchmarks.speed [SECTION]..."""

import importlib.util

import click

from benchmarks.speed import blur, checking, findings, further, gallery, scale, small

SECTIONS = {
    each.__name__.rpartition(".")[2]: each for each in (blur, small, gallery, scale, checking, findings, further)
}
_NEED_HALIDE = ("small", "gallery", "further")


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option("--only", default="", metavar="TEXT", help="Only the schedules or pipelines whose name contains TEXT.")
def main(sections: tuple[str, ...], only: str) -> None:
    """Print each figure beside its target. A missed target is no error, since a busy machine can miss any."""
    for section in sections or SECTIONS:
        if section in _NEED_HALIDE and not importlib.util.find_spec("halide"):
            click.echo(f"{section}: not measured, since Halide is not installed. Install the `halide` extra.")
            continue
        for line in SECTIONS[section].measure(only):
            click.echo(line)


if __name__ == "__main__":
    main()
