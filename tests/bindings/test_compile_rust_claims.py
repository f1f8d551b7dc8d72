"""What a Rust host cannot write. Each mistake has a twin that compiles."""

import pytest
from support.cargo import errors, printed, program

MAIN = """
use crosswarp::*;

#[cuda_module(targets = ["sm_80"])]
mod kernels {
    use crosswarp::{DisjointSlice, atomic::DeviceAtomicU32, kernel, launch_contract};
    #[kernel]
    fn copy(x: &[f32], mut y: DisjointSlice<f32>) {
        if let Some((y, i)) = y.get_mut_indexed() { *y = x[i.get()] }
    }
    #[kernel]
    #[launch_contract(signature = "same(x: T[1], y: inout T[1])", types = { T = ["f32", "f64"] }, block = 1, grid = 1)]
    fn same<T: Copy>(_x: &[T], _y: DisjointSlice<T>) {}
    #[kernel]
    #[launch_contract(block = 1, grid = 1)]
    fn count(_total: &[DeviceAtomicU32]) {}
    #[kernel]
    #[launch_contract(block = 1, grid = 1)]
    unsafe fn risky() {}
}

#[allow(unused)]
fn main() -> Result<()> {
    let (module, stream) = (kernels::load()?, Stream::new(Device::Cpu)?);
    let zeros = || Tensor::<f32>::zeros(Device::Cpu, &[1]);
    let (mut x, mut y, mut whole) = (zeros()?, zeros()?, Tensor::<u32>::zeros(Device::Cpu, &[1])?);
    let (mut host, mut pinned) = (vec![0f32], Pinned::<f32>::zeros(Device::Cpu, 1)?);
    CASE
    Ok(())
}
"""
IN_FLIGHT = "let mut view = TensorViewMut::from_slice(&mut host)?; let done = module.copy(&x, &mut view).on(&stream);"
# With the error, the part that is wrong, and what mends it.
CLAIMS = {
    "one tensor as input and output": ("module.copy(&$, &mut y).run()?;", "E0502", "y", "x"),
    "a view of the output as input": ("module.copy(&$.slice(0, ..)?, &mut y).run()?;", "E0502", "y", "x"),
    "a wrong dtype": ("module.copy(&$, &mut y).run()?;", "E0308", "whole", "x"),
    "a struct whose order is not defined": (
        "#[derive(Clone, Copy, DeviceCopy)] #[repr($)] struct S(u8, u8);",
        "needs #[repr(C)]",
        "Rust",
        "C",
    ),
    "a struct with invalid values": (
        "#[derive(Clone, Copy, DeviceCopy)] #[repr(C)] struct S(u8, $);",
        "cannot hold a bool",
        "bool",
        "i8",
    ),
    "a struct with a reference": (
        "#[derive(Clone, Copy, DeviceCopy)] #[repr(C)] struct S($);",
        "E0277",
        "&'static u8",
        "u8",
    ),
    "a struct with padding": (
        "#[derive(Clone, Copy, DeviceCopy)] #[repr(C)] struct S(u32, $);",
        "cannot have padding",
        "u8",
        "f32",
    ),
    "a dtype that was not built": (
        "let t = || Tensor::<$>::zeros(Device::Cpu, &[1]).unwrap(); module.same(&t(), &mut t()).run()?;",
        "`same` was not built for `u32`",
        "u32",
        "f64",
    ),
    "a write through &": ("module.copy(&x, $ y).run()?;", "differ in mutability", "&", "&mut"),
    "a write through a view to read": ("module.copy(&x, &mut y.$(0, ..)?).run()?;", "E0596", "slice", "slice_mut"),
    "reading a tensor in flight": (
        "let done = module.copy(&x, &mut y).on(&stream); $.to_vec()?; done.wait()?;",
        "E0502",
        "y",
        "x",
    ),
    "dropping a tensor in flight": (
        "let done = module.copy(&x, &mut y).on(&stream); drop($); done.wait()?;",
        "E0505",
        "x",
        "whole",
    ),
    "touching a slice in flight": (IN_FLIGHT + "$[0] = 1.0; done.wait()?;", "E0499", "host", "pinned"),
    "dropping a slice in flight": (IN_FLIGHT + "drop($); done.wait()?;", "E0505", "host", "pinned"),
    "touching memory that is uploading": (
        "let done = x.upload(pinned, &stream); $[0] = 1.0; done.wait()?;",
        "E0382",
        "pinned",
        "host",
    ),
    "dropping memory that is downloading": (
        "let done = x.download(pinned, &stream); drop($); done.wait()?;",
        "E0382",
        "pinned",
        "host",
    ),
    "reading a tensor that is lent for atomics": (
        "let lent = whole.atomic(); $.to_vec()?; module.count(lent).run()?;",
        "E0502",
        "whole",
        "x",
    ),
    "using a whole beside its pieces": (
        "let pieces = x.split_mut(0, &[1])?; $.to_vec()?; drop(pieces);",
        "E0502",
        "x",
        "y",
    ),
    "swapping a tensor out of a borrow": ("std::mem::swap(&mut $x, &mut $y);", "E0277", "*", ""),
    "an unsafe kernel in safe code": ("${ module.risky() }.run()?;", "E0133", "let _ = ", "let _ = unsafe "),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("claims")


@pytest.mark.parametrize("claim", CLAIMS)
def test_mistake_does_not_compile(folder, claim):
    code, error, wrong, _ = CLAIMS[claim]
    assert error in errors(program(folder, MAIN.replace("CASE", code.replace("$", wrong))), "check")


def test_each_twin_runs(folder):
    head, rest = MAIN.split("#[allow(unused)]\n")
    twins = [code.replace("$", right) for code, _, _, right in CLAIMS.values()]
    functions = [rest.replace("main", f"twin{i}").replace("CASE", twin) for i, twin in enumerate(twins)]
    calls = "".join(f'twin{i}().unwrap(); print!(".");' for i in range(len(twins)))
    main = "#![allow(unused)]" + head + "".join(functions) + f"fn main() {{ {calls} }}"
    assert printed(program(folder, main)) == "." * len(CLAIMS)
