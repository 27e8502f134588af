"""`refhalide doctor`. Each backend is really run, on a tiny pipeline."""

import importlib.util
from collections.abc import Iterator
from typing import Any

import click

import refhalide as hl
from conformance.backends import hls
from conformance.backends.native import tools
from conformance.cli.options import json_option
from conformance.cli.outcome import Outcome, conclude
from conformance.verdict.checking import check

_OPENCL = "On Debian or Ubuntu, pocl-opencl-icd and ocl-icd-opencl-dev run OpenCL on the CPU."


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Say which backends work here, and how to get the rest."""

    def work() -> Outcome:
        backends = dict(_backends())
        found = dict(_tools())
        lines = [
            f"{name:<24}{'works' if each['works'] else 'missing':<9}{each['detail']}".rstrip()
            for name, each in {**backends, **found}.items()
        ]
        lines.insert(len(backends), "")
        return Outcome("\n".join(lines), {"backends": backends, "tools": found})

    conclude(work, as_json)


def _backends() -> Iterator[tuple[str, dict[str, Any]]]:
    for name in ("replay", "halide", "halide:host-opencl", "lowered", "hvx", "hvx:v68", "hls"):
        x, xi, probe = hl.Var("x"), hl.Var("xi"), hl.Func("probe")
        probe[x] = hl.u8(x) + 1
        if "opencl" in name:
            probe.gpu_tile(x, xi, 8)
        else:
            probe.vectorize(x, 128)
        [result] = check(probe, [128], name).results
        works = result.status == "match"
        lines = result.message.splitlines()
        detail = next((line for line in lines if line.startswith("It ran")), "") if works else lines[0]
        yield name, {"works": works, "detail": f"{detail} {_OPENCL}" if "opencl" in name and not works else detail}


def _tools() -> Iterator[tuple[str, dict[str, Any]]]:
    for tool in (tools.COMPILER, tools.LINKER, tools.DISASSEMBLER, tools.SIMULATOR, hls.COMPILER):
        try:
            yield tool.setting, {"works": True, "detail": " ".join(tool.command())}
        except hl.UnsupportedError as error:
            yield tool.setting, {"works": False, "detail": error.message}
    has_dask = importlib.util.find_spec("distributed") is not None
    yield "dask", {"works": has_dask, "detail": "" if has_dask else "For fuzz --scheduler: pip install distributed"}
