"""cuda-oxide's attributes and keys, and the contracts that are derived from types."""

import json

import pytest
from support.projects import build, build_error, crosswarp
from support.rust import entries, project, ptx_of, unpacked

SLICE = "x: DisjointSlice<f32>"


def test_derived_signature_gives_each_parameter_a_name_of_its_own(tmp_path):
    parameters = f"{SLICE}, x_len: u8, stream: *const u8, (a, b): (i8, bool), _: *mut i16, f32: &[f64]"
    text = crosswarp("inspect", build(tmp_path, project(f"#[kernel] fn k({parameters}) {{}}"))).stdout
    assert (
        "k(x: inout f32[x_len_], x_len: u8, arg2: u8[arg2_len], arg3_0: i8, arg3_1: bool, "
        "arg4: inout i16[arg4_len], arg5: f64[arg5_len])"
    ) in text


def test_kernel_that_crosswarp_toml_names_gets_no_other_contract(tmp_path):
    listed = '[[kernel]]\nsource = "k.rs"\nsignature = "mine(x: inout f32[n])"\nentry = "k"\nblock = 1\ngrid = 1'
    package = build(tmp_path, project(f"#[kernel] fn k({SLICE}) {{}} #[kernel] fn b({SLICE}) {{}}", listed))
    kernels = json.loads(crosswarp("inspect", package, "--json").stdout)["kernels"]
    assert [kernel["name"] for kernel in kernels] == ["b", "mine"]


def test_launch_bounds_reach_the_ptx_from_above_or_below(tmp_path):
    code = f"""
        #[launch_bounds(128)] #[kernel] fn above({SLICE}) {{}}
        #[kernel] #[launch_bounds(2 * N, 3)] #[launch_contract(constants = {{ N = 48 }})]
        fn below<const N: usize>({SLICE}) {{}}
    """
    ptx = entries(ptx_of(build(tmp_path, project(code))))
    assert ".maxntid 128" in ptx["above"]
    assert ".maxntid 96" in ptx["below__48"]
    assert ".minnctapersm 3" in ptx["below__48"]


@pytest.mark.parametrize(
    ("capability", "cubins"), [("7, 5", {"80", "90"}), ("8, 6", {"86", "90"}), ("9, 0", {"90"}), ("10, 0", {"100"})]
)
def test_min_compute_capability_stands_in_for_older_targets(tmp_path, capability, cubins):
    code = f"#[kernel] #[launch_contract(min_compute_capability = ({capability}))] fn k({SLICE}) {{}}"
    folder = unpacked(build(tmp_path, project(code, 'targets = ["sm_80", "sm_90"]')))
    assert {path.stem.split("sm_")[1] for path in folder.glob("*.cubin")} == cubins
    assert {path.stem.split("sm_")[1] for path in folder.glob("*.ptx")} == cubins


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ("launch_contract(domain = 4)", "k.rs:4:28: k: `domain` is 4, but it must be 1 to 3"),
        ("launch_contract(domain = 1, block = (8, 8, 1))", "k.rs:4:43: k: block.y must be 1"),
        ("launch_contract(requires = (y.len() > 0))", "k.rs:4:31: k: "),
        ("launch_contract(requires = (x.shape[0] > 0))", "put this condition in quotes"),
        ("launch_contract(dynamic_shared = 4, shared = 4)", "`dynamic_shared` gives the shared memory again"),
        ("launch_contract(min_compute_capability = 8)", "takes two integers"),
        ("launch_contract(coordinates = u16)", "can only be u32"),
        ('launch_contract(entry = "k(x)")', "a contract with an `entry` needs a `signature`"),
        ("launch_bounds(64)] #[launch_contract(block = (128, 1, 1))", "128 threads, but k was compiled for at most 64"),
        ("launch_bounds(2048)", "2048"),
    ],
)
def test_wrong_key_is_refused(tmp_path, attributes, message):
    assert message in build_error(tmp_path, project(f"#[kernel]\n#[{attributes}]\nfn k({SLICE}) {{}}"))


def test_contract_raises_the_alignment_of_dynamic_shared_memory(tmp_path):
    code = """
        #[kernel] #[launch_contract(dynamic_shared = 4, dynamic_shared_alignment = 256)]
        fn k() { unsafe { DynamicSharedArray::<u8>::get().write_volatile(1) } }
    """
    assert ".extern .shared .align 256" in ptx_of(build(tmp_path, project(code)))


def test_loop_hints_and_the_roots_names_are_taken(tmp_path):
    code = """
        #[device] fn sum(x: &[f32]) -> f32 { let mut unroll = 0.0; #[unroll(4)] for v in x { unroll += v } unroll }
        #[kernel] fn k(x: &[f32], mut y: DisjointSlice<f32>) {
            let index: ThreadIndex = index_1d();
            core::sync::atomic::compiler_fence(core::sync::atomic::Ordering::SeqCst);
            if let Some(y) = y.get_mut(index) { #[unroll] for _ in 0..3 { *y += sum(x); threadfence() } }
        }
    """
    assert "membar.gl" in ptx_of(build(tmp_path, project(code)))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (f"fn k({SLICE}) {{}}", "k.rs: it has no function that is marked #[kernel]"),
        (f"#[kernel] fn k({SLICE}) -> f32 {{ 1.0 }}", "a kernel cannot return `f32`"),
        ("#[kernel] fn k(f: impl Fn(u8) -> u8) {}", "name a generic parameter"),
        ("#[kernel] fn k(x: &mut [f32]) {}", "to write a tensor, take a `DisjointSlice<T>`"),
        ("#[kernel] fn k(x: DisjointSlice<core::ops::Range<u8>>) {}", "or a `Copy` struct or array of numbers"),
        (
            '#[derive(Clone, Copy)] struct P(u8); unsafe impl Element for P { const DTYPE: &str = "byte"; }\n'
            "#[kernel] fn k(x: &[P]) {}",
            'k.rs:4:16: k: parameter x (&[P]): its Element::DTYPE is "byte", which is no dtype',
        ),
    ],
)
def test_first_mistake_is_explained(tmp_path, code, message):
    error = build_error(tmp_path, project(code))
    assert message in error
    assert "is not satisfied" not in error
