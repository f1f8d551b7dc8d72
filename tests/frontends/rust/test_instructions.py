"""What the build makes of the crate's instructions and their attributes, and what safe code cannot do with them."""

import pytest
from support.cargo import printed, program
from support.projects import build, build_error, crosswarp
from support.rust import entries, kernel_k, project, ptx_of

SLICE, OUTPUT = "mut c: DisjointSlice<f32>", "c: out f32[n]"
NULL = "core::ptr::null_mut()"
HANDLE = f"TmaBarrierHandle::from_static({NULL})"


@pytest.mark.parametrize(
    ("body", "code"),
    [
        pytest.param('ptx_asm!("exit;");', "E0133", id="inline PTX"),
        pytest.param(f"async_copy::cp_async_ca_4({NULL}, {NULL});", "E0133", id="asynchronous copy"),
        pytest.param(f"tma::cp_async_bulk_tensor_1d_s2g({NULL}, {NULL}, 0);", "E0133", id="tensor copy"),
        pytest.param("tma::TmaDescriptor([0; 128]);", "E0603", id="forged tensor map"),
        pytest.param("barrier::barrier_cta_sync(1, 32);", "E0133", id="barrier of the block's reductions"),
        pytest.param("static B: Barrier = Barrier::UNINIT;", "E0277", id="mbarrier in a plain static"),
        pytest.param(f"{HANDLE}.init(1);", "E0133", id="mbarrier at any address"),
        pytest.param(f"{HANDLE}.arrive();", "E0599", id="mbarrier before init"),
        pytest.param(f"let _: TmaBarrierHandle<Ready> = {HANDLE};", "E0308", id="mbarrier that claims to be ready"),
        pytest.param("|b: TmaBarrierHandle<Ready>| { unsafe { b.inval() }; b.arrive() };", "E0382", id="after inval"),
        pytest.param(f"fn send(_: impl Send) {{}} send({HANDLE});", "E0277", id="mbarrier sent to another block"),
        pytest.param("cluster::map_shared_rank(&0, 1);", "E0133", id="another block's memory"),
        pytest.param("wmma::mma_m8n8k4_f64([0.0; 2], 0.0, 0.0);", "E0133", id="product of a warp that may have parted"),
        pytest.param("wgmma::wgmma_fence();", "E0133", id="fence of a warpgroup that may have parted"),
        pytest.param("setmaxnreg_dec::<24>();", "E0133", id="registers given away"),
        pytest.param("struct S; impl wgmma::Accumulator for S {}", "E0277", id="accumulator of one's own"),
        pytest.param("cooperative_groups::WarpTile::<3>(());", "E0603", id="forged tile"),
        pytest.param("cooperative_groups::coalesced_threads().0 = 0;", "E0616", id="changed lanes"),
        pytest.param(
            "fn send(_: impl Send) {} send(cooperative_groups::coalesced_threads());", "E0277", id="sent lanes"
        ),
        pytest.param(
            "static A: atomic::BlockAtomicF16 = atomic::BlockAtomicF16::new(f16::ONE);",
            "E0277",
            id="block's f16 atomic",
        ),
    ],
)
def test_hazard_does_not_compile_in_safe_code(tmp_path, body, code):
    error = build_error(tmp_path, kernel_k(SLICE, body, OUTPUT))
    assert f"error[{code}]" in error
    assert "--> k.rs:5:" in error


@pytest.mark.parametrize("value", ["debug::clock()", "warp::warpid()", "warp::match_all_sync(!0, 1)"])
def test_tiles_closure_cannot_use_what_depends_on_its_thread(tmp_path, value):
    code = f"#[kernel] fn k(mut y: tile::Piece<u32, 64, 1>) {{ y.store(tile::Tile::from_fn(|_, _| {value})) }}"
    assert "cannot depend on the thread that runs it" in build_error(tmp_path, project(code))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('ptx_asm!("", in("q") 0)', "the constraints of `in` are n, C, h, r, l, f, d"),
        ('let x: u32; ptx_asm!("", out("r") x)', "the constraints of `out` are =h, =r, =l, =f, =d"),
        ('ptx_asm!("", in("r") 0u64)', "`u64` does not fit a register that holds `u32`"),
        ('ptx_asm!("", in("n") c.len())', "non-constant value"),
        ('ptx_asm!("mov.u32 %0, %1;", in("r") 0)', "inline PTX names %1, but has 1 operands"),
        ('ptx_asm!("", options(pure))', "the options are `register_only` and `may_diverge`"),
        ('ptx_asm!("", options(register_only), clobber("memory"))', "cannot clobber memory"),
        ('ptx_asm!("", 1)', "expected `in("),
        ("ptx_asm!(1)", "expected a string literal"),
        ('ptx_asm!("nonsense;")', "nonsense"),
        ("setmaxnreg_inc::<100>()", "a multiple of 8"),
        ("cooperative_groups::this_thread_block().tiled_partition::<3>()", "a tile has 1, 2, 4"),
        ("wgmma::wgmma_mma::<wgmma::Tf32>(&mut [0.0; 4], 0, wgmma::Transposed(0), true)", "cannot be Transposed"),
    ],
)
def test_wrong_operand_is_refused(tmp_path, body, message):
    assert message in build_error(tmp_path, kernel_k(SLICE, f"unsafe {{ {body}; }}", "c: inout f32[n]"))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (f"#[kernel] fn k(map: &TmaDescriptor, {SLICE}) {{}}", "its types do not give the box of the tensor map map"),
        (
            '#[kernel] #[launch_contract(signature = "k(x: f32[n])", block = 1, grid = 1)] fn k(x: &TmaDescriptor) {}',
            "tensormap(..)",
        ),
        (f"#[kernel] #[cluster_launch()] fn k({SLICE}) {{}}", "expected #[cluster_launch(x)]"),
        (f"#[kernel] #[cluster_launch(0)] fn k({SLICE}) {{}}", "a cluster cannot be empty"),
        (
            f'#[kernel] #[cluster_launch(2)] #[launch_contract(cluster = 4, targets = ["sm_90"])] fn k({SLICE}) {{}}',
            "was compiled for exactly [2, 1, 1]",
        ),
    ],
)
def test_wrong_launch_is_refused(tmp_path, code, message):
    assert message in build_error(tmp_path, project(code))


def test_target_that_lacks_an_instruction_loses_only_its_kernels(tmp_path):
    code = f"""
        #[kernel] fn plain({SLICE}) {{}}
        #[kernel] fn summed({SLICE}) {{ warp::redux_sync_add(!0, 1); }}
        #[kernel] fn hopper({SLICE}) {{ unsafe {{ wgmma::wgmma_fence() }} }}
        #[kernel] #[cluster_launch(2)] fn clustered({SLICE}) {{}}
    """
    files = project(code)
    files["crosswarp.toml"] = files["crosswarp.toml"].replace('targets = ["sm_80"]', "")
    shown = crosswarp("inspect", build(tmp_path, files)).stdout.split("\nkernel ")[1:]
    oldest = {it.split()[0]: it.split("runs on ")[1].split()[0].rstrip(",") for it in shown}
    assert oldest == {"plain": "sm_75", "summed": "sm_80", "hopper": "sm_90", "clustered": "sm_90"}


def test_loops_are_unrolled_as_asked(tmp_path):
    loops = {"full": "#[unroll] for _ in 0..500", "some": "#[unroll(3)] 'a: for _ in 0..501", "none": "for _ in 0..503"}
    loops["counted"] = "let mut i = 0; #[unroll] while i < 500"
    code = "".join(
        f"#[kernel] fn {name}({SLICE}) {{ {head} {{ threadfence(); {'i += 1' * (name == 'counted')} }} }}"
        for name, head in loops.items()
    )
    counts = {name: text.count("membar.gl") for name, text in entries(ptx_of(build(tmp_path, project(code)))).items()}
    assert counts.pop("none") < 50
    assert counts == {"full": 500, "some": 3, "counted": 500}


HOSTED = """use crosswarp::{Device, Tensor, cuda_module};
#[cuda_module(targets = ["sm_90"])]
mod kernels {
    use crosswarp::{atomic::*, *};
    #[kernel]
    #[cluster_launch(2)]
    #[launch_contract(
        signature = "k(x: u32[n], y: atomic u32[1])", entry = "k(tensormap(x, box=[4]), y)", block = 1, grid = 2
    )]
    fn k(x: &TmaDescriptor, y: &[SystemAtomicU32]) {
        static mut BOX: SharedArray<u32, 4, 128> = SharedArray::UNINIT;
        static mut FULL: Barrier = Barrier::UNINIT;
        let rank: u32;
        unsafe {
            ptx_asm!("mov.u32 %0, %%cluster_ctarank;", out("=r") rank);
            let full = TmaBarrierHandle::from_static(&raw mut FULL).init(1);
            tma::cp_async_bulk_tensor_1d_g2s((&raw mut BOX).cast(), x, 0, &raw mut FULL);
            full.wait(full.arrive_expect_tx(16));
            y[0].fetch_add(BOX[rank as usize], AtomicOrdering::Relaxed);
        }
    }
}
fn main() {
    let [x, mut y] = [&[10, 20, 30, 40][..], &[0]].map(|it| Tensor::<u32>::from_slice(Device::Cpu, it).unwrap());
    kernels::load().unwrap().k(&x, y.atomic()).run().unwrap();
    println!("{}", y.to_vec().unwrap()[0]);
}
"""


def test_rust_program_passes_a_tensor_map_to_a_cluster(tmp_path):
    assert printed(program(tmp_path / "tensor map", HOSTED)) == "30\n"
