"""`refhalide doctor`. Each backend is really run, on a tiny pipeline."""

import importlib.util
from collections.abc import Iterator
from typing import Any

import click

import refhalide as hl
from conformance.backends.native import tools
from conformance.backends.native.processors import HEXAGON
from conformance.cli.options import json_option
from conformance.cli.outcome import Outcome, conclude
from conformance.support.tools import CXX
from conformance.verdict.checking import check

_WASM = "halide:wasm-32-wasmrt-wasm_simd128"
_VULKAN = "halide:host-vulkan-vk_int8-vk_int16-vk_v12"
_TARGETS = ("host", "arm-64-linux", "arm-32-linux", "riscv-64-linux-rvv-vector_bits_128")
# How to get a device for each backend that needs one.
_DEVICES = {
    "halide:host-opencl": "On Debian or Ubuntu, `make opencl-tools` installs one that runs on the CPU.",
    _VULKAN: "On Debian or Ubuntu, `make vulkan-tools` installs one that runs on the CPU.",
}
_BACKENDS = (
    "replay",
    "halide",
    *_DEVICES,
    _WASM,
    "lowered",
    *(f"native:{t}" for t in _TARGETS),
    "hvx",
    "hvx:v68",
    "hls",
)


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Say which backends work here, and how to get the rest."""

    def work() -> Outcome:
        backends = dict(_backends())
        found = dict(_tools())
        width = max(map(len, backends)) + 2
        lines = [
            f"{name:<{width}}{'works' if each['works'] else 'missing':<9}{each['detail']}".rstrip()
            for name, each in {**backends, **found}.items()
        ]
        lines.insert(len(backends), "")
        return Outcome("\n".join(lines), {"backends": backends, "tools": found})

    conclude(work, as_json)


def _backends() -> Iterator[tuple[str, dict[str, Any]]]:
    for name in _BACKENDS:
        x, xi, probe = hl.Var("x"), hl.Var("xi"), hl.Func("probe")
        probe[x] = hl.u8(x) + 1
        if name in _DEVICES:
            probe.gpu_tile(x, xi, 8)
        else:
            probe.vectorize(x, 128 if "hvx" in name else 16)
        [result] = check(probe, [128], name).results
        works = result.status == "match"
        lines = result.message.splitlines()
        detail = next((line for line in lines if line.startswith("It ran")), "") if works else lines[0]
        yield name, {"works": works, "detail": detail if works else f"{detail} {_DEVICES.get(name, '')}".rstrip()}


def _tools() -> Iterator[tuple[str, dict[str, Any]]]:
    llvm = [tool for each in (tools.NATIVE, tools.HVX) for tool in (each.compiler, each.linker, each.disassembler)]
    for tool in (*llvm, tools.HVX.simulator(HEXAGON.qemu), CXX):
        try:
            yield tool.setting, {"works": True, "detail": " ".join(tool.command())}
        except hl.UnsupportedError as error:
            yield tool.setting, {"works": False, "detail": error.message}
    has_dask = importlib.util.find_spec("distributed") is not None
    yield "dask", {"works": has_dask, "detail": "" if has_dask else "For fuzz --scheduler: pip install distributed"}
