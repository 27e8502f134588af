"""A request in another shape, described by the options that would ask for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from conformance.spec.definition import BufferChoice, Spec
from conformance.spec.shapes import show_size


@dataclass(frozen=True)
class Variation:
    """What it leaves out stays as the user gave it."""

    size: tuple[int, ...] | None = None
    buffers: Mapping[str, BufferChoice] = field(default_factory=dict)
    values: Mapping[str, str] = field(default_factory=dict)

    def __or__(self, other: "Variation") -> "Variation":
        return Variation(other.size or self.size, _merged(self.buffers, other.buffers), {**self.values, **other.values})

    def applied_to(self, spec: Spec) -> Spec:
        return replace(spec, buffers=_merged(spec.buffers, self.buffers), values={**spec.values, **self.values})

    def flags(self) -> list[str]:
        words = ["--size", show_size(self.size)] if self.size else []
        for name, choice in self.buffers.items():
            layout = choice.layout
            texts = {
                "--shape": choice.extents and show_size(choice.extents),
                "--mins": choice.mins and ",".join(map(str, choice.mins)),
                "--layout": layout if isinstance(layout, str) else ",".join(str(each or "_") for each in layout),
                "--range": choice.range and ":".join(choice.range),
                "--start": choice.start,
            }
            words += [word for flag, text in texts.items() if text for word in (flag, f"{name}={text}")]
        return words + [word for name, text in self.values.items() for word in ("--param", f"{name}={text}")]


def _merged(below: Mapping[str, BufferChoice], above: Mapping[str, BufferChoice]) -> dict[str, BufferChoice]:
    return {**below, **{name: below.get(name, BufferChoice()) | choice for name, choice in above.items()}}
