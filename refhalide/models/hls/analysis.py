"""The HLS model's figures and findings, in words and as data."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from refhalide.lower import statements as st
from refhalide.models.hls.limits import demands_of, recurrence
from refhalide.models.hls.unrolling import Entry, entries, is_pipelined
from refhalide.models.iterations import Run
from refhalide.models.report import Analysis, Remark
from refhalide.support.wording import counted
from refhalide.symbolic.terms import Term

_FREE_ON_FLOATS = ("load", "select", "mux", "abs", "reinterpret")
_ADDITIONS = ("add", "sub", "absd", "min", "max", "cast", "floor", "ceil", "round", "trunc", "saturating_cast")


class _Limit(NamedTuple):
    interval: int
    buffer: str | None = None
    bank: list[int] | None = None
    reason: str = ""


@dataclass(frozen=True)
class Hls:
    """The latencies are round assumptions. Integer arithmetic other than division is taken to chain within a cycle."""

    ports: int = 2
    float_add_cycles: int = 4
    float_multiply_cycles: int = 3
    # Also for square roots and the other maths functions.
    divide_cycles: int = 12

    def analyse(self, run: Run, target: str) -> Analysis:
        worst: dict[st.For, tuple[_Limit, Entry]] = {}
        for entry in entries(run, self._latency):
            limit = self._limit(run, entry)
            loop = entry.flattened[-1]
            known_limit, known_entry = worst.setdefault(loop, (limit, entry))
            if (limit.interval, entry.trips) > (known_limit.interval, known_entry.trips):
                worst[loop] = limit, entry
        lines = []
        findings = []
        loops = list[dict[str, Any]]()
        asides = {}
        for loop, (limit, entry) in worst.items():
            asked = loop.loop.interval or 1
            outer = " and ".join(each.title for each in entry.flattened[:-1])
            lines.append(
                f"{loop.title}{outer and f', flattened with {outer}'}: an interval of at least {limit.interval} over "
                f"{counted(entry.trips, 'iteration')}, and {asked} is asked for. {limit.reason}".rstrip()
            )
            nested = [each.title for each in st.within(loop.body) if isinstance(each, st.For) and is_pipelined(each)]
            lines += [f"It unrolls {title}, whose own interval then means nothing." for title in nested]
            if len(entry.numbers) < entry.trips:
                lines.append(f"Only {len(entry.numbers):,} of them, at the two ends, were examined.")
            asides[run.request.program.names[loop.writes[0]]] = (
                f"{loop.title} can start every {counted(limit.interval, 'cycle')} at best."
            )
            loops.append(
                {"loop": loop.title, "trip_count": entry.trips, "requested_ii": asked, "ii": limit.interval}
                | {"limited_by": limit.buffer and {"buffer": limit.buffer, "bank": limit.bank}}
            )
            if limit.interval > asked:
                message = (
                    f"{loop.title} cannot meet an interval of {asked}: the least is {limit.interval}. {limit.reason}"
                )
                findings.append(Remark("interval", message))
        title = "Pipelined loops: a lower bound, and not a synthesis result"
        idle = "" if loops else "No loop is pipelined, so the model examined nothing."
        return Analysis({title: lines}, {"loops": loops}, findings, asides=asides, idle=idle)

    def _latency(self, term: Term) -> int:
        if not (term.type.is_float or any(arg.type.is_float for arg in term.args)):
            needs_divider = term.op.startswith(("div", "mod")) and term.args[1].op != "const"
            return self.divide_cycles if needs_divider else 0
        if term.op in _FREE_ON_FLOATS or term.type.is_bool:
            return 0
        if term.op in _ADDITIONS:
            return self.float_add_cycles
        return self.float_multiply_cycles if "mul" in term.op else self.divide_cycles

    def _limit(self, run: Run, entry: Entry) -> _Limit:
        demands = demands_of(entry)
        limits = [_Limit(1)]
        for (memory, bank), count in demands.ports.items():
            banks = entry.banks[memory.target]
            name = run.request.program.names[memory.target]
            # A bank of one element is a register, which any number can read at once.
            if banks is None or banks.depth > 1:
                which = [int(each) for each in np.unravel_index(bank, banks.counts, order="F")] if banks else []
                place = f"Bank {which} of {name}" if banks and banks.count > 1 else f"The one bank of {name}"
                reason = f"{place} has {count:,} accesses in an iteration, and {counted(self.ports, 'port')}."
                limits.append(_Limit(-(-count // self.ports), name, which, reason))
        interval, carrier = recurrence(demands, len(entry.operations))
        if carrier:
            name = run.request.program.names[carrier.target]
            reason = (
                f"Each iteration waits for a value of {name} that an earlier one computes, even when it is forwarded."
            )
            limits.append(_Limit(interval, name, None, reason))
        return max(limits, key=lambda limit: limit.interval)
