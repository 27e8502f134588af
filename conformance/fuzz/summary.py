"""What a campaign found, as text and as JSON."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import Any

from conformance.errors import exit_status as exit_status_of
from conformance.fuzz.campaign import Campaign
from conformance.fuzz.reproducers import headline
from refhalide.ir.schedule import TailStrategy
from refhalide.support.wording import counted

_REASONS_SHOWN = 3


def exit_status(campaign: Campaign) -> int:
    """A backend that was seldom compared with anything has not passed."""
    if campaign.groups:
        return exit_status_of(["mismatch"])
    standings = [_standing(campaign, name) for name in campaign.plan.backends]
    return exit_status_of([*standings, "unavailable"] if campaign.crashes else standings)


def _standing(campaign: Campaign, backend: str) -> str:
    """The status that sums up a backend. An example that is undefined or skipped is not held against it."""
    counts = campaign.statuses.get(backend, Counter())
    if counts["match"] >= max(1, counts["refused"] + counts["unavailable"]):
        return "match"
    return "unavailable" if counts["unavailable"] > counts["refused"] else "refused"


def shortfalls(campaign: Campaign) -> Iterator[str]:
    """A note on each backend that has neither failed nor passed, and on each exception of our own."""
    for crash, numbers in campaign.crashes.items():
        listed = ", ".join(map(str, numbers[:_REASONS_SHOWN]))
        yield f"A fault of refhalide left {counted(len(numbers), 'example')} unchecked, such as {listed}: {crash}"
    failed = {backend for backend, _ in campaign.groups}
    for name in campaign.plan.backends:
        if name not in failed and _standing(campaign, name) != "match":
            compared = campaign.statuses.get(name, Counter())["match"]
            yield f"{name} has not passed: it was compared on {compared:,} of {counted(campaign.trials, 'example')}."


def as_data(campaign: Campaign) -> dict[str, Any]:
    """What `--json` prints."""
    reached = sorted(campaign.reached.items())
    return {
        "seed": campaign.plan.seed,
        "examples": campaign.trials,
        "statuses": {name: dict(counts) for name, counts in campaign.statuses.items()},
        "directives": {name: count for name, count in reached if name not in TailStrategy.__members__},
        "tails": {name: count for name, count in reached if name in TailStrategy.__members__},
        "failures": [
            {
                "backend": group.best.backend,
                "status": group.best.status,
                "kind": group.best.signature,
                "examples": group.numbers,
                "shrunk": group.is_shrunk,
                "file": str(group.path),
                "message": group.best.message,
                "first_wrong_pass": group.best.first_wrong_pass,
            }
            for group in campaign.ranked()
        ],
    }


def as_text(campaign: Campaign, seconds: float) -> str:
    """The summary for a terminal."""
    return "\n".join(_lines(campaign, seconds))


def _lines(campaign: Campaign, seconds: float) -> Iterator[str]:
    data = as_data(campaign)
    yield f"{campaign.trials:,} examples of seed {campaign.plan.seed}, in {seconds:,.0f} s."
    for name, counts in campaign.statuses.items():
        yield f"{name}: " + ", ".join(f"{count:,} {status}" for status, count in counts.most_common())
    for (status, reason), count in campaign.reasons.most_common(_REASONS_SHOWN):
        yield f"  {count:,} {status}: {reason}"
    titles = ["directives", "tails"] if campaign.reached else []
    for title in titles:
        listed = ", ".join(f"{name}\N{NO-BREAK SPACE}{count:,}" for name, count in data[title].items()) or "none"
        text = textwrap.fill(f"Examples with these {title}: {listed}.", 110, subsequent_indent="  ")
        yield text.replace("\N{NO-BREAK SPACE}", " ")
    for group in campaign.ranked():
        state = f"{group.best.script.count(chr(10))} lines" + ("" if group.is_shrunk else ", not shrunk")
        yield f"\n{group.best.backend}: {group.best.signature}, in {len(group.numbers):,} of the examples"
        yield f"  {headline(group.best.message)[:200]}"
        if group.best.known:
            yield f"  {group.best.known}"
        yield f"  {group.path} ({state})"
