import pytest

from warpsweep.traces.kernel_names import distinct_names, kind_of, short_name

ADD = "void at::native::vectorized_elementwise_kernel<(int)4, at::native::CUDAFunctor_add<{}>, std::array<char *, (unsigned long)3>>(int, T2, T3)"
XMMA = "sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_tilesize{}_stage3_warpsize1x4x1_ffma_execute_kernel__5x_cublas"


@pytest.mark.parametrize(
    ("name", "short", "kind"),
    [
        (ADD.format("float"), "elementwise[CUDAFunctor_add]", "elementwise"),
        ("void cutlass::Kernel2<cutlass_80_tensorop_bf16_s16816gemm_256x128_tn>(T1::Params)", "cutlass_80_tensorop_bf16_s16816gemm_256x128_tn", "matrix products"),
        ("void pytorch_flash::flash_fwd_kernel<Flash_fwd_kernel_traits<64, cutlass::bfloat16_t>, true>(Params)", "flash_fwd_kernel", "attention"),
        ("void at::native::reduce_kernel<512, 1, at::native::ReduceOp<float, at::native::MeanOps<float>>>(T3)", "reduce[MeanOps]", "reductions"),
        ("void (anonymous namespace)::convert<float>(float*)", "convert", "other"),
        ("ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevComm*)", "ncclDevKernel_AllReduce_Sum_f32_RING_LL", "communication"),
        ("my kernel", "my kernel", "other"),
    ],
)  # fmt: skip
def test_a_name_and_its_kind(name, short, kind):
    assert (short_name(name), kind_of(name)) == (short, kind)


def test_names_that_would_read_alike_get_what_differs():
    names = [
        ADD.format("float"),
        ADD.format("c10::Half"),
        XMMA.format("64x256x8"),
        XMMA.format("32x32x8"),
        "f(int*)",
        "f(int&)",
    ]
    labels = distinct_names(names)
    assert [labels[name] for name in names] == [
        "elementwise[CUDAFunctor_add]<float>",
        "elementwise[CUDAFunctor_add]<Half>",
        "sm80_xmma_gemm_f32f32_f32f32_f32_tn_n…<tilesize64x256x8>",
        "sm80_xmma_gemm_f32f32_f32f32_f32_tn_n…<tilesize32x32x8>",
        "f #2",
        "f #1",
    ]
