"""A Generator that copies an input of any type and rank."""

import halide as hl


@hl.alias(copy_of_shorts={"src.type": "int16", "src.dim": "1", "out.type": "int16", "out.dim": "1"})
@hl.generator(name="copy")
class Copy:
    src = hl.InputBuffer(None, None)
    out = hl.OutputBuffer(None, None)

    def generate(self):
        axes = [hl.Var(f"v{axis}") for axis in range(self.src.dimensions())]
        self.out[axes] = self.src[axes]
