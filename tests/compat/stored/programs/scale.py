import halide as hl


@hl.generator(name="scale")
class Scale:
    shift = hl.GeneratorParam(4)
    src = hl.InputBuffer(hl.UInt(8), 2)
    gain = hl.InputScalar(hl.UInt(8))
    scaled = hl.OutputBuffer(hl.UInt(8), 2)

    def generate(self):
        x, y = hl.vars("x y")
        self.scaled[x, y] = hl.u8_sat((hl.u16(self.src[x, y]) * self.gain) >> self.shift)
        self.gain.set_estimate(24)
        self.scaled.vectorize(x, self.natural_vector_size(hl.UInt(8)), hl.TailStrategy.GuardWithIf)
