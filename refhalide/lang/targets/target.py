"""Target: the machine that a schedule is written for. A script may ask it questions; the replay does not read it."""

import importlib
import os
import platform
import re
import sys
from collections.abc import Iterable
from typing import Any, Self

from refhalide.ir.schedule import DeviceAPI
from refhalide.lang.context import misuse
from refhalide.lang.expressions.types import Type
from refhalide.lang.targets.words import TargetArch, TargetFeature, TargetOS, TargetProcessorTune

_FIELD_WORDS: dict[str, tuple[str, Any]] = {
    **{arch.value: ("arch", arch) for arch in TargetArch},
    **{system.value: ("os", system) for system in TargetOS},
    **{tune.value: ("processor_tune", tune) for tune in TargetProcessorTune},
    **{str(bits): ("bits", bits) for bits in (32, 64)},
}
_TRACES = ("trace_loads", "trace_realizations", "trace_stores")
_FEATURE_WORDS: dict[str, tuple[str, ...]] = {
    **{feature.value: (feature.value,) for feature in TargetFeature},
    "hvx_128": ("hvx",),
    "trace_all": _TRACES,
}
# In the order in which Default_GPU picks one.
_GPUS = ("metal", "opencl", "cuda", "d3d12compute", "vulkan", "webgpu")
_DEVICE_FEATURES = {"CUDA": "cuda", "OpenCL": "opencl", "Metal": "metal", "Vulkan": "vulkan", "Hexagon": "hvx"}

# Which features belong to one architecture, and the architectures on which Halide refuses them.
_FOREIGN_FEATURES = {
    r"sse41|avx|avx2|avxvnni|avx512.*|f16c|fma4?": ("arm", "wasm"),
    r"arm_dot_prod|arm_fp16|armv7s|armv81a|no_neon|sve2?|hvx.*": ("wasm",),
    r"arm_dot_prod|arm_fp16|armv7s|armv81a|no_neon|sve2?": ("x86",),
    r"wasm_.*": ("x86", "arm"),
    r"rvv|vsx|power_arch_2_07": ("x86", "arm", "wasm"),
}
# numpy's names for what the processor can do, and Halide's.
_HOST_FEATURES = {
    "SSE41": "sse41", "AVX": "avx", "F16C": "f16c", "FMA3": "fma", "AVX2": "avx2", "AVX512F": "avx512",
    "AVX512_KNL": "avx512_knl", "AVX512_SKX": "avx512_skylake", "AVX512_CNL": "avx512_cannonlake",
    "ASIMDDP": "arm_dot_prod", "ASIMDHP": "arm_fp16", "VSX": "vsx",
}  # fmt: skip
_HOST_MACHINES = {"x86|amd64|i.86": "x86", "arm|aarch64": "arm", "ppc|power": "powerpc", "riscv": "riscv"}


class Target:
    """`Target("x86-64-linux-avx2")`, `Target(os, arch, bits, features)`, or `Target()` with everything unknown."""

    def __init__(self, *args: Any) -> None:
        self.os: Any = TargetOS.OSUnknown
        self.arch: Any = TargetArch.ArchUnknown
        self.bits = 0
        self.processor_tune: Any = TargetProcessorTune.TuneGeneric
        self._features: frozenset[str] = frozenset()
        self._vector_bits = 0
        match args:
            case ():
                return
            case (Target() as other,):
                vars(self).update(vars(other))
                return
            case (str() as text,):
                if problem := self._read(text or "host"):
                    raise misuse(f"{text!r} is not a target: {problem}. One looks like x86-64-linux-avx2, or host.")
            case (system, arch, int() as bits, *rest) if _are_parts(system, arch, rest):
                self.os, self.arch, self.bits = system, arch, bits
                self.processor_tune = rest[0] if len(rest) == 2 else self.processor_tune
                self.set_features(rest[-1] if rest else [])
            case _:
                raise TypeError(
                    f"Target takes a string, or a TargetOS, a TargetArch, the bits and a list of TargetFeatures, and "
                    f"got incompatible constructor arguments: {args!r}."
                )
        self._refuse_foreign_features()

    def _read(self, text: str) -> str:
        """Takes on what `text` says. Returns what is wrong with it, if anything."""
        words = text.split("-")
        given = set()
        if words[0] == "host":
            vars(self).update(vars(get_host_target()))
            del words[0]
        for word in words:
            if word in _FEATURE_WORDS:
                self._features |= set(_FEATURE_WORDS[word])
            elif width := re.fullmatch(r"vector_bits_([0-9]+)", word):
                self._vector_bits = int(width[1])
            elif word in _FIELD_WORDS:
                field, value = _FIELD_WORDS[word]
                if field in given:
                    return f"it gives the {field} twice"
                given.add(field)
                setattr(self, field, value)
            else:
                return "host must come first" if word == "host" else f"{word!r} is not one of Halide's words"
        if not self._is_known() or ("arch" in given and "bits" not in given):
            return "it needs an architecture, the bits and an operating system"
        return ""

    def _is_known(self) -> bool:
        return bool(self.bits) and self.os is not TargetOS.OSUnknown and self.arch is not TargetArch.ArchUnknown

    def _refuse_foreign_features(self) -> None:
        for pattern, architectures in _FOREIGN_FEATURES.items():
            for feature in sorted(self._features):
                if self.arch.value in architectures and re.fullmatch(pattern, feature):
                    raise misuse(f"The target {self} has {feature}, which is not a feature of {self.arch.value}.")

    def _has(self, *features: str) -> bool:
        return not self._features.isdisjoint(features)

    @staticmethod
    def validate_target_string(name: str) -> bool:
        """Whether `name` is made of Halide's words, with an architecture, the bits and an operating system."""
        return not Target()._read(name)

    def to_string(self) -> str:
        """Its string, with the features in alphabetical order."""
        features = "-".join(sorted(self._features | ({"hvx_128"} if self._has("hvx") else set())))
        words = [
            *(self.arch.value, str(self.bits), self.os.value),
            "" if self.processor_tune is TargetProcessorTune.TuneGeneric else self.processor_tune.value,
            features.replace("-".join(_TRACES), "trace_all"),
            f"vector_bits_{self._vector_bits}" if self._vector_bits else "",
        ]
        return "-".join(filter(None, words))

    def supported(self) -> bool:
        """A schedule for any machine can be replayed."""
        return True

    def has_feature(self, f: Any) -> bool:
        """Whether it has the feature `f`."""
        return f is TargetFeature.FeatureEnd or self._has(_spelling(f))

    def features_any_of(self, features: Iterable[Any]) -> bool:
        """Whether it has at least one of these features."""
        return any(map(self.has_feature, features))

    def features_all_of(self, features: Iterable[Any]) -> bool:
        """Whether it has all of these features."""
        return all(map(self.has_feature, features))

    def set_feature(self, f: Any, value: bool = True) -> None:
        """Adds the feature `f`, or removes it if `value` is false."""
        self.set_features([f], value)

    def set_features(self, features: Iterable[Any], value: bool = True) -> None:
        """Adds these features, or removes them if `value` is false."""
        words = {_spelling(feature) for feature in features if feature is not TargetFeature.FeatureEnd}
        self._features = self._features | words if value else self._features - words

    def with_feature(self, feature: Any) -> Self:
        """A copy that has `feature`."""
        changed = type(self)(self)
        changed.set_feature(feature)
        return changed

    def without_feature(self, feature: Any) -> Self:
        """A copy that lacks `feature`."""
        changed = type(self)(self)
        changed.set_feature(feature, False)
        return changed

    def has_gpu_feature(self) -> bool:
        """Whether it has the feature of any GPU API."""
        return self._has(*_GPUS)

    def has_large_buffers(self) -> bool:
        """Whether it has 64 bits and the feature LargeBuffers."""
        return self.bits == 64 and self._has("large_buffers")

    def maximum_buffer_size(self) -> int:
        """The most bytes that one buffer may take."""
        return (1 << (63 if self.has_large_buffers() else 31)) - 1

    def supports_device_api(self, device: DeviceAPI) -> bool:
        """Whether it has the feature that loops on `device` need."""
        if device is DeviceAPI.Default_GPU:
            return self.has_gpu_feature()
        return self.has_feature(target_feature_for_device_api(device))

    def supports_type(self, type: Type, device: DeviceAPI | None = None) -> bool:
        """Without a device, only 64-bit types are in question, and every GPU of the target must have them."""
        gpus = [gpu for gpu in _GPUS if self._has(gpu)]
        if device is None:
            return type.bits() < 64 or all(self._gpu_has(gpu, type) for gpu in gpus)
        asked = gpus[:1] if device is DeviceAPI.Default_GPU else [_DEVICE_FEATURES.get(device.name, "")]
        return all(self._gpu_has(gpu, type) for gpu in asked)

    def _gpu_has(self, gpu: str, type_: Type) -> bool:
        if gpu == "vulkan":
            return type_.bits() in (1, 32) or self._has(f"vk_{'float' if type_.is_float() else 'int'}{type_.bits()}")
        if gpu == "opencl":
            return type_.bits() < 64 or not type_.is_float() or self._has("cl_doubles")
        return type_.bits() < 64 or gpu not in ("metal", "d3d12compute", "webgpu")

    def natural_vector_size(self, type: Type) -> int:
        """How many values of `type` fill one of its vector registers."""
        if not self._is_known():
            raise misuse(f"The target {self} is partly unknown, so it has no natural vector size.")
        if self.arch is TargetArch.Hexagon and not type.is_float() and not self._has("hvx"):
            raise misuse(f"The target {self} has no vectors. Add the feature hvx.")
        return self._register_bytes(type.is_float()) // type.bytes() or 1

    def _register_bytes(self, for_floats: bool) -> int:
        """0 where there are no vectors of that kind."""
        scalable = self._vector_bits // 8
        avx512 = {feature for feature in self._features if feature.startswith("avx512")}
        avx512_for_integers = avx512 - {"avx512", "avx512_knl"}
        match self.arch.value:
            case "x86" if avx512_for_integers or (avx512 and for_floats):
                return 64
            case "x86" if avx512 or self._has("avx2") or (for_floats and self._has("avx")):
                return 32
            case "arm" if scalable and (self._has("sve2") or (for_floats and self._has("sve"))):
                return scalable
            case "hexagon":
                return 0 if for_floats else 128
            case "wasm" if not self._has("wasm_simd128"):
                return 0
            case "riscv":
                return scalable if self._has("rvv") else 0
        return 16

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Target | str) and str(self) == str(as_target(other))

    __hash__ = None  # type: ignore[assignment]

    def __str__(self) -> str:
        return self.to_string()

    def __repr__(self) -> str:
        return f"<halide.Target {self}>"


def _are_parts(system: Any, arch: Any, rest: list[Any]) -> bool:
    """`rest` is nothing, the features, or a processor and the features."""
    features = rest[-1] if rest else []
    return (
        isinstance(system, TargetOS)
        and isinstance(arch, TargetArch)
        and (len(rest) < 2 or (len(rest) == 2 and isinstance(rest[0], TargetProcessorTune)))
        and isinstance(features, list | tuple)
        and all(isinstance(feature, TargetFeature) for feature in features)
    )


def _spelling(feature: Any) -> str:
    if not isinstance(feature, TargetFeature):
        raise TypeError(f"Expected a feature such as hl.TargetFeature.AVX2, and got {feature!r}.")
    return str(feature.value)


def as_target(value: Any) -> Target:
    """A copy of a Target, or the Target that a string names."""
    if not isinstance(value, Target | str):
        raise TypeError(f"Expected a Target, and got {type(value).__name__}.")
    return Target(value)


def get_host_target() -> Target:
    """This machine, with the features that numpy found in its processor."""
    found = getattr(importlib.import_module("numpy._core._multiarray_umath"), "__cpu_features__", {})
    machine = platform.machine().lower()
    host = Target()
    host.arch = TargetArch(next((arch for names, arch in _HOST_MACHINES.items() if re.match(names, machine)), "x86"))
    host.bits = 64 if sys.maxsize > 2**32 else 32
    host.os = TargetOS({"win32": "windows", "darwin": "osx"}.get(sys.platform, "linux"))
    host._features = frozenset(ours for theirs, ours in _HOST_FEATURES.items() if found.get(theirs))
    return host


def get_target_from_environment() -> Target:
    """The target in HL_TARGET, or the host."""
    return Target(os.environ.get("HL_TARGET", ""))


def get_jit_target_from_environment() -> Target:
    """The target in HL_JIT_TARGET, or the host, with the feature JIT."""
    return Target(os.environ.get("HL_JIT_TARGET", "")).with_feature(TargetFeature.JIT)


def target_feature_for_device_api(api: DeviceAPI) -> Any:
    """The feature that loops on `api` need, or FeatureEnd if there is none."""
    return TargetFeature(_DEVICE_FEATURES.get(api.name, TargetFeature.FeatureEnd.value))


def host_supports_target_device(target: Target) -> bool:
    """The replay runs the loops of every device on the host."""
    return as_target(target).supported()
