"""The words of a target string, as enums. A member's value is its spelling."""

import enum
from typing import Any


def _words(name: str, members: str, prefix: str = "") -> Any:
    """`Name=spelling`, or `Name` where the spelling is the name in lower case."""
    pairs = [member.partition("=")[::2] for member in members.split()]
    spellings = {prefix + key: spelling or f"{prefix}_{key}".lstrip("_").lower() for key, spelling in pairs}
    return enum.Enum(name, spellings, module=__name__)


TargetArch = _words("TargetArch", "ArchUnknown=arch_unknown X86 ARM Hexagon POWERPC RISCV WebAssembly=wasm")
TargetArch.__doc__ = "The instruction set of a Target."
TargetOS = _words("TargetOS", "OSUnknown=os_unknown Linux Windows OSX Android IOS QuRT NoOS Fuchsia wasmrt")
TargetOS.__doc__ = "The operating system of a Target."
TargetProcessorTune = _words(
    "TargetProcessorTune",
    "Generic K8 K8_SSE3 AMDFam10 BtVer1 BtVer2 BdVer1 BdVer2 BdVer3 BdVer4 ZnVer1 ZnVer2 ZnVer3 ZnVer4 ZnVer5",
    prefix="Tune",
)
TargetProcessorTune.__doc__ = "The processor that a Target's code is tuned for."
TargetFeature = _words(
    "TargetFeature",
    """
    JIT Debug EnableBacktraces=enable_backtraces NoAsserts=no_asserts NoBoundsQuery=no_bounds_query SSE41 AVX AVX2
    AVXVNNI FMA FMA4 F16C ARMv7s NoNEON=no_neon VSX POWER_ARCH_2_07 CUDA CUDACapability30=cuda_capability_30
    CUDACapability32=cuda_capability_32 CUDACapability35=cuda_capability_35 CUDACapability50=cuda_capability_50
    CUDACapability61=cuda_capability_61 CUDACapability70=cuda_capability_70 CUDACapability75=cuda_capability_75
    CUDACapability80=cuda_capability_80 CUDACapability86=cuda_capability_86 OpenCL CLDoubles=cl_doubles
    CLHalf=cl_half CLAtomics64=cl_atomics64 EGL UserContext=user_context Profile NoRuntime=no_runtime Metal
    CPlusPlusMangling=c_plus_plus_name_mangling LargeBuffers=large_buffers HexagonDma=hexagon_dma HVX HVX_v62
    HVX_v65 HVX_v66 HVX_v68 FuzzFloatStores=fuzz_float_stores SoftFloatABI=soft_float_abi MSAN AVX512 AVX512_KNL
    AVX512_Skylake AVX512_Cannonlake AVX512_SapphireRapids AVX512_Zen4 AVX512_Zen5 TraceLoads=trace_loads
    TraceStores=trace_stores TraceRealizations=trace_realizations TracePipeline=trace_pipeline D3D12Compute
    StrictFloat=strict_float TSAN ASAN CheckUnsafePromises=check_unsafe_promises EmbedBitcode=embed_bitcode
    EnableLLVMLoopOpt=enable_llvm_loop_opt WasmMvpOnly=wasm_mvponly WasmSimd128=wasm_simd128
    WasmThreads=wasm_threads WasmBulkMemory=wasm_bulk_memory WebGPU SVE SVE2 ARMDotProd=arm_dot_prod
    ARMFp16=arm_fp16 LLVMLargeCodeModel=llvm_large_code_model RVV ARMv8a ARMv81a ARMv82a ARMv83a ARMv84a ARMv85a
    ARMv86a ARMv87a ARMv88a ARMv89a SanitizerCoverage=sanitizer_coverage ProfileByTimer=profile_by_timer SPIRV
    Vulkan VulkanInt8=vk_int8 VulkanInt16=vk_int16 VulkanInt64=vk_int64 VulkanFloat16=vk_float16
    VulkanFloat64=vk_float64 VulkanV10=vk_v10 VulkanV12=vk_v12 VulkanV13=vk_v13 Semihosting AVX10_1 X86APX Simulator
    HVX_128=hvx FeatureEnd=-
    """,
)
TargetFeature.__doc__ = "What a Target may have or lack: extensions, GPU APIs and compiler options."
