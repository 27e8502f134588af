"""python -m benchmarks.speed [SECTION]..."""

import click

from benchmarks.speed import blur, oracle_loop

SECTIONS = {"blur": blur, "oracle": oracle_loop}


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option("--only", default="", metavar="TEXT", help="Only the schedules or pipelines whose name contains TEXT.")
def main(sections: tuple[str, ...], only: str) -> None:
    """Print each figure beside its target. A missed target is no error, since a busy machine can miss any."""
    for section in sections or SECTIONS:
        for line in SECTIONS[section].measure(only):
            click.echo(line)


if __name__ == "__main__":
    main()
