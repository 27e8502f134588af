"""What a campaign found, as text and as JSON."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import Any

from conformance.errors import EXIT_STATUS
from conformance.fuzz.campaign import Campaign
from conformance.fuzz.reproducers import headline
from refhalide.ir.schedule import TailStrategy

_REASONS_SHOWN = 3


def exit_status(campaign: Campaign) -> int:
    """A backend that was never compared with anything has not passed."""
    if campaign.groups:
        return EXIT_STATUS["mismatch"]
    tallies = [campaign.statuses.get(name, Counter()) for name in campaign.plan.backends]
    idle = [counts for counts in tallies if not counts["match"]]
    if not idle:
        return EXIT_STATUS["match"]
    return EXIT_STATUS["unavailable" if all("unavailable" in counts for counts in idle) else "refused"]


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
        yield f"  {group.path} ({state})"
