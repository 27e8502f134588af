"""The Hexagon model's figures, findings and warnings, in words and as data."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from refhalide.ir.expr import FuncSymbol
from refhalide.ir.schedule import DeviceAPI
from refhalide.lower import statements as st
from refhalide.lower.graph import Target
from refhalide.models.hexagon import vtcm
from refhalide.models.hexagon.figures import FIRST_WITH_DMA, MATRIX_TILE, VECTOR_BYTES, Figures
from refhalide.models.hexagon.matrices import products
from refhalide.models.hexagon.offload import Offload, mode_of, offload_of
from refhalide.models.hexagon.picture import svg_of
from refhalide.models.hexagon.timeline import Timeline
from refhalide.models.hexagon.transfers import SEEDED_TIMINGS, Channel, Transfers, transfers_of, uses_in_flight
from refhalide.models.hexagon.walk import Scope, is_in_vtcm, walk_of, work_in
from refhalide.models.hexagon.work import Box
from refhalide.models.iterations import Run
from refhalide.models.report import Analysis, Remark, table
from refhalide.support.errors import show_region
from refhalide.support.wording import counted

_ACCESSES = ("bytes", "vector", "scalar", "gather", "misaligned", "shifted", "short")
_PAYS = {True: "HMX would pay", False: "HMX's fixed costs would drown the gain", None: "HMX may or may not pay"}


@dataclass(frozen=True)
class Hexagon(Figures):
    def analyse(self, run: Run, target: str) -> Analysis:
        loops = [each.loop for each in st.within(run.nest.body) if isinstance(each, st.For)]
        is_offloaded = any(loop.device is DeviceAPI.Hexagon for loop in loops)
        target = target or ("arm-64-android-hvx" if is_offloaded else "hexagon-32-qurt-hvx")
        mode = mode_of(target)
        walk = walk_of(run, mode.endswith("standalone"))
        offload = offload_of(run, walk)
        transfers = transfers_of(run.request.program, walk)
        versions = [int(each) for each in re.findall(r"hvx_v(\d+)", target)]
        writer = _Writer(run, self)
        writer.offload(offload, mode, target)
        writer.vtcm(walk)
        writer.accesses(walk)
        writer.transfers(transfers, offload, max(versions, default=self.architecture))
        writer.matrices()
        picture = writer.timeline(walk, offload, transfers)
        asides = {name: " ".join(parts) for name, parts in writer.asides.items()}
        return Analysis(writer.sections, writer.data, writer.findings, writer.warnings, asides, picture)


class _Writer:
    def __init__(self, run: Run, figures: Figures) -> None:
        self._run = run
        self._program = run.request.program
        self._figures = figures
        self._names = run.request.program.names
        self.sections: dict[str, list[str]] = {}
        self.data: dict[str, Any] = {}
        self.findings: list[Remark] = []
        self.warnings: list[Remark] = []
        self.asides: dict[str, list[str]] = {}

    def _aside(self, func: FuncSymbol, sentence: str) -> None:
        self.asides.setdefault(self._names[func], []).append(sentence)

    def _is_in_vtcm(self, target: Target) -> bool:
        return isinstance(target, FuncSymbol) and is_in_vtcm(self._program.functions[target])

    def offload(self, offload: Offload, mode: str, target: str) -> None:
        names = self._names
        calls = sum(offload.calls.values())
        sides = {
            func: " and ".join("dsp" if on_dsp else "host" for on_dsp in sorted(used))
            for func, used in offload.sides.items()
        }
        copies = [
            {"buffer": names[buffer], "to": "dsp" if to_dsp else "host", "bytes": size}
            for (buffer, to_dsp), size in offload.copied.items()
        ]
        self.data |= {"mode": mode, "dispatches": calls, "runs_on": {names[func]: side for func, side in sides.items()}}
        self.data |= {"bytes_to_dsp": offload.total(True), "bytes_to_host": offload.total(False), "copies": copies}
        self.sections["Offload"] = [
            f"For {target}, which is {mode}: {counted(calls, 'remote call')}.",
            *(f"{names[func]} runs on the {side.replace('dsp', 'DSP')}." for func, side in sides.items()),
            *(
                f"{c['buffer']} is copied to the {'DSP' if c['to'] == 'dsp' else 'host'}: {c['bytes']:,} bytes."
                for c in copies
            ),
        ]
        for func, side in sides.items():
            self._aside(func, f"It runs on the {side.replace('dsp', 'DSP')}.")
        if calls > 1:
            each = ", ".join(f"{count:,} for {names[func]}" for func, count in offload.calls.items())
            advice = "Fuse them: call hexagon() on the last stage alone, and compute_at the others inside it."
            self.warnings.append(Remark("several-calls", f"It takes {calls:,} remote calls ({each}). {advice}", calls))

    def vtcm(self, walk: Scope) -> None:
        blocks = vtcm.fullest(walk, self._figures.hvx_threads)
        room = self._figures.vtcm_bytes
        peak = vtcm.total(blocks)
        layout = []
        for position, block in enumerate(blocks):
            offset = vtcm.total(blocks[:position])
            layout.append({**block._asdict(), "func": self._names[block.func], "offset": offset})
            self._aside(block.func, f"At the peak it takes {block.total:,} bytes of VTCM, from offset {offset:,}.")
        self.data |= {"vtcm_peak_bytes": peak, "fits": peak <= room, "vtcm_layout": layout}
        columns = ("func", "offset", "bytes", "buffers", "slices")
        self.sections["VTCM"] = [
            f"The peak is {peak:,} of {room:,} bytes.",
            *table([columns, *([each[column] for column in columns] for each in layout)]),
        ]
        for func in filter(self._is_in_vtcm, self._program.outputs):
            message = f"{self._names[func]} is an output, so its caller places it, and store_in(VTCM) is not counted."
            self.warnings.append(Remark("vtcm-output", message))
        if peak > room:
            parts = ", ".join(f"{self._names[block.func]} takes {block.total:,}" for block in blocks)
            message = f"VTCM overflows: {peak:,} bytes are live, and it holds {room:,}. {parts}. Stage smaller pieces."
            self.findings.append(Remark("vtcm-overflow", message))

    def accesses(self, walk: Scope) -> None:
        """Those of the DSP's cores. DMA has none."""
        totals: dict[Target, Counter[str]] = {}
        on_host: dict[Target, None] = {}
        for work in work_in(walk):
            for target, traffic in work.traffic.items():
                if not work.on_dsp and self._is_in_vtcm(target):
                    on_host[target] = None
                if work.on_dsp and not self._program.functions[work.func].schedule.is_transfer:
                    totals.setdefault(target, Counter()).update(traffic.counts)
        rows = {self._names[target]: {kind: counts[kind] for kind in _ACCESSES} for target, counts in totals.items()}
        self.data["accesses"] = rows
        self.sections["Accesses by the DSP's cores"] = table(
            [("buffer", *_ACCESSES), *((name, *row.values()) for name, row in rows.items())]
        )
        for target in on_host:
            message = (
                f"{self._names[target]} is in VTCM, and the host accesses it. Compute it inside the offloaded stage."
            )
            self.findings.append(Remark("vtcm-on-host", message))
        for target, counts in totals.items():
            name = self._names[target]
            is_allocated = isinstance(target, FuncSymbol) and target not in self._run.outputs
            if (count := counts["scalar"]) and self._is_in_vtcm(target):
                message = f"{name} is in VTCM, where scalar access is very slow, and has {count:,}. Vectorize them."
                self.warnings.append(Remark("scalar-vtcm", message, count))
            if count := counts["misaligned"]:
                cure = (
                    f"align_storage makes each a multiple of {VECTOR_BYTES} bytes" if is_allocated else "Pad its rows"
                )
                message = f"{name} has {count:,} unaligned vector accesses in rows that start unaligned. {cure}."
                self.warnings.append(Remark("unaligned", message, count))
            if count := counts["short"]:
                message = f"{name} has {count:,} vector accesses that do not fill {VECTOR_BYTES} bytes. Use more lanes."
                self.warnings.append(Remark("short-vectors", message, count))

    def transfers(self, transfers: Transfers, offload: Offload, architecture: int) -> None:
        names = self._names
        lines = list[str]()
        for func, count in transfers.counts.items():
            channels = [each for each in transfers.channels if each and each[0].production.function.symbol is func]
            lead = max((at - step.earliest for each in channels for at, step in enumerate(each)), default=0)
            ahead = f"It may run {counted(lead, 'step')} ahead of its consumer." if lead else "Its consumer waits."
            lines.append(f"{names[func]}: {counted(count, 'transfer')}, {transfers.bytes[func]:,} bytes. {ahead}")
            self._aside(func, f"DMA copies it. {ahead}")
            if architecture < FIRST_WITH_DMA:
                message = (
                    f"{names[func]}.hexagon_user_dma needs v{FIRST_WITH_DMA} or later, and this is v{architecture}."
                )
                self.findings.append(Remark("dma-too-early", message))
            if not all(offload.sides[func]):
                message = f"{names[func]}.hexagon_user_dma runs on the host. Compute it inside the offloaded stage."
                self.findings.append(Remark("dma-on-host", message))
            if lead:
                lines += self._in_flight(func, channels)
        flushes = [
            {"buffer": names[source], "before": names[func], "count": count}
            for (source, func), count in transfers.flushes.items()
        ]
        lines += [
            f"Flush {each['buffer']} from the cache before {each['before']} copies it: {counted(count, 'time')}."
            for each, count in zip(flushes, transfers.flushes.values(), strict=True)
        ]
        self.sections["DMA"] = lines
        self.data |= {
            "dma_transfers": transfers.counts.total(),
            "dma_bytes": transfers.bytes.total(),
            "flushes": flushes,
        }

    def _in_flight(self, func: FuncSymbol, channels: list[Channel]) -> list[str]:
        results = [uses_in_flight(each) for each in channels]
        name = self._names[func]
        earliest, *seeded, latest = (sum(column) for column in zip(*(counts for counts, _ in results), strict=True))
        for channel, (_, clash) in zip(channels, results, strict=True):
            if clash:
                read, written = _region(channel[clash[0]].read), _region(channel[clash[1]].written)
                message = (
                    f"{name} is used in flight: its consumer reads {read} while a later transfer writes {written}. "
                    "Give each transfer a buffer of its own with ring_buffer, or let the window slide."
                )
                self.findings.append(Remark("in-flight", message, earliest))
                break
        return [
            f"Uses of {name} in flight: {earliest:,} at the earliest moments, {', '.join(map(str, seeded))} at "
            f"{SEEDED_TIMINGS} seeded ones, and {latest:,} at the latest."
        ]

    def matrices(self) -> None:
        found = list(products(self._run))
        self.data["matrix_products"] = [
            {"func": self._names[p.func], "shape": p.shape, "tiles": p.tiles, "hmx_pays": p.pays(self._figures)}
            for p in found
        ]
        self.sections["Matrix products, an estimate from the model's figures"] = [
            f"{self._names[p.func]} is {p.shape[0]} x {p.shape[1]}, summed over {p.shape[2]}: "
            f"{counted(p.tiles, 'tile')} of {MATRIX_TILE}x{MATRIX_TILE}, "
            f"in {counted(p.multiplies, 'multiply', 'multiplies')} of tiles. {_PAYS[p.pays(self._figures)]}."
            for p in found
        ]

    def timeline(self, walk: Scope, offload: Offload, transfers: Transfers) -> str:
        line = Timeline(self._program, walk, offload, transfers, self._figures, overlaps=True)
        serial = Timeline(self._program, walk, offload, transfers, self._figures, overlaps=False)
        busy = line.busy()
        saved = serial.end - line.end
        moving = busy["transfer"] + busy["memory"] + busy["copy"]
        bound = "transfer" if moving > busy["compute"] else "compute"
        self.data["estimate"] = {"total_us": line.end, "bound": bound, "overlap_saves_us": saved}
        self.sections["Time, an estimate from the model's figures and not a measurement"] = [
            f"{line.end:,.1f} µs in all. The busiest thread computes for {busy['compute']:,.1f}, moving bytes takes "
            f"{moving:,.1f}, and remote calls take {busy['call']:,.1f}.",
            f"It is {bound}-bound. Overlapping transfers with computation saves {saved:,.1f} µs.",
        ]
        return svg_of(line.spans, line.end)


def _region(box: Box | None) -> str:
    return show_region([low for low, _ in box or ()], [high - low + 1 for low, high in box or ()])
