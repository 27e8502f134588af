"""Prints what the Python API answers, a line for each question. It runs on real Halide and on refhalide."""

import itertools

import halide as hl
import numpy as np

x, y, inner = hl.vars("x y inner")
I32 = hl.Int(32)
TYPES = [hl.Bool(), hl.UInt(8), hl.Int(16), I32, hl.Int(64), hl.Float(16), hl.Float(32), hl.Float(64)]
TARGETS = """
    x86-64-linux x86-32-windows-sse41 x86-64-osx-avx-metal x86-64-linux-avx2-opencl x86-64-linux-avx512-cuda
    x86-64-linux-avx512_knl-opencl-cl_doubles x86-64-linux-avx512_zen4-tune_znver4-large_buffers
    linux-64-x86-d3d12compute arm-64-android-vulkan-vk_int8-vk_float64 arm-64-linux-sve-vector_bits_256
    arm-64-linux-sve2-vector_bits_512-webgpu hexagon-32-qurt-hvx-hvx_v66 hexagon-32-noos
    arm-32-ios-hvx_128-large_buffers wasm-32-wasmrt wasm-32-wasmrt-wasm_simd128 riscv-64-linux
    riscv-64-linux-rvv-vector_bits_256 powerpc-64-linux-vsx x86-64-fuchsia-trace_all-trace_pipeline
    x86-64-linux-trace_loads-trace_stores-trace_realizations x86-64-linux-sve arm-64-linux-avx2 wasm-32-wasmrt-hvx
    x86-linux x86-64 cuda x86-64-linux-linux x86-64-linux- x86-0-linux avx-host host-arm X86-64-linux
"""


def ask(label, question, *args):
    try:
        print(label, question(*args))
    except Exception as error:
        print(label, "HalideError" if isinstance(error, hl.HalideError) else type(error).__name__)


def defined(site, value):
    func = hl.Func("f")
    func[site] = value
    return func


def about_targets():
    for text in TARGETS.split():
        ask(text, hl.Target.validate_target_string, text)
        ask(text, lambda text=text: repr(hl.Target(text)))
        try:
            target = hl.Target(text)
        except hl.HalideError:
            continue
        print(target.has_gpu_feature(), target.maximum_buffer_size(), target.arch.name, target.processor_tune.name)
        devices = [hl.DeviceAPI.__members__[name] for name in ("Host", "CUDA", "Vulkan", "OpenCL", "Metal", "Hexagon")]
        print([target.supports_device_api(device) for device in [hl.DeviceAPI.Default_GPU, *devices]])
        for type_ in TYPES:
            ask(f"{text} {type_}", target.natural_vector_size, type_)
            print(target.supports_type(type_), [target.supports_type(type_, device) for device in devices])
    for name, feature in sorted(hl.TargetFeature.__members__.items()):
        print(name, hl.Target("riscv-64-linux").with_feature(feature))
    for name, tune in sorted(hl.TargetProcessorTune.__members__.items()):
        print(name, hl.Target(hl.TargetOS.Linux, hl.TargetArch.X86, 64, tune, []))
    host = hl.get_host_target()
    print(host.os.name, host.arch.name, host.bits, [host.natural_vector_size(type_) for type_ in TYPES])


def about_types():
    types = [hl.Type(), hl.Handle(), hl.Bool(4), hl.Int(16, 4), hl.Int(32, 4), hl.BFloat(16), hl.UInt(8), hl.Float(32)]
    for each in types:
        print(repr(each), each.bits(), each.bytes(), each.lanes(), each.is_vector(), each.is_bool(), each.is_handle())
        print(each.with_lanes(2), each.element_of(), each.is_float(), each.is_uint())
    print([a.can_represent(b) for a, b in itertools.product([*types[1:], *TYPES], repeat=2)])


def about_handles():
    image, gain = hl.ImageParam(I32, 2, "image"), hl.Param(hl.UInt(8), "gain", 3)
    image.dim(1).set_bounds(2, 5).set_estimate(0, 9)
    gain.set_range(1, 9)
    print(
        hl.ImageParam(), hl.OutputImageParam(), hl.RDom(), hl.Pipeline(), hl.Expr(), hl.LoopLevel.root(), hl.RVar("r")
    )
    print(image, gain, image.parameter(), gain.parameter(), gain.parameter().scalar_expr().type())
    parameter = image.parameter()
    print(parameter.extent_constraint(1), parameter.min_constraint(0), parameter.extent_constraint_estimate(1))
    f = defined(x, image[x, 2] * gain + hl.Param(I32, "bias") + hl.ImageParam(I32, 1, "zeros")[x])
    for each in f.infer_arguments():
        estimates = each.argument_estimates
        print(each.name, each.kind.name, each.type, each.dimensions, estimates.scalar_max.defined())
        print([estimate.extent for estimate in estimates.buffer_estimates])
    ask("no argument", f.compile_to_callable, [image, gain])
    domain, buffer = hl.RDom([(0, 3)]), hl.Buffer(hl.UInt(8), [2, 2])
    for key in (1, -1, "x"):
        ask("RDom", domain.__getitem__, key)
    for key in (0, (0, 2), [1, -1], (0, 0, 0)):
        ask("Buffer", buffer.__getitem__, key)
    for value in (255, 256, -1, 1.5):
        ask("store", lambda value=value: (buffer.__setitem__((0, 0), value), buffer[0, 0])[1])
    ask("conditions", hl.select, (x < 1, x < 2), (x, x), x < 3, (y, y), (x, y))
    ask("tail", f.vectorize, x, 4, 1)
    ask("level", f.compute_at, 1, x)
    ask("copy", f.copy_to_host)
    ask("evaluate", hl.evaluate, "text")
    ask("evaluate", hl.evaluate, (gain * 100, hl.f64(0.1), gain > 2))


def about_bounds_queries():
    image = hl.ImageParam(I32, 2, "image")
    f = defined((x, y), image[2 * x - 1, y] + image[x, y + 3]).split(x, x, inner, 8, hl.TailStrategy.RoundUp)
    source, result = (hl.Buffer.make_bounds_query(I32, sizes) for sizes in ([1, 1], [10, 3]))
    result.set_min([0, 5])
    f.compile_to_callable([image])(source, result)
    print(source, result)
    output = f.output_buffer().dim(1)
    output.set_extent(hl.max(output.extent(), 6))
    query = hl.Buffer.make_bounds_query(I32, [3, 2])
    f.infer_input_bounds(query)
    print(query, image.get())


@hl.generator(name="noise")
class Noise:
    source = hl.InputBuffer(hl.UInt(8), 1)
    shape = hl.InputBuffer(None, 1)
    gain = hl.InputScalar(int)
    noisy = hl.OutputBuffer(I32, 1)

    def generate(self):
        taps = hl.RDom([(0, 2)])
        self.noisy[x] += self.source[x + taps] * self.gain + hl.random_int() % 100 + self.shape.width()


def about_generators():
    data, settings = np.arange(5, dtype="uint8"), {"shape.type": "uint8"}
    result = np.zeros(4, "int32")
    image = hl.ImageParam(hl.UInt(8), 1, "image")
    image.set(hl.Buffer(data))
    with hl.GeneratorContext(hl.get_jit_target_from_environment()):
        Noise(generator_params=settings).compile_to_callable()(data, data, 3, result)
        print(result, np.array(Noise.call(hl.Buffer(data), image, 2, generator_params=settings).realize([4])))


about_generators()
about_targets()
about_types()
about_handles()
about_bounds_queries()
