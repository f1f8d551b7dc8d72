//! A module sees the items of its crate that it names, and no others.

use std::collections::HashMap;
use std::fmt;
use std::ops::Add;

use crosswarp::atomic::{AtomicOrdering::Relaxed, DeviceAtomicU32};
use crosswarp::{DisjointSlice, ErrorKind, Result, Tensor, bf16, cuda_module, f16, kernel, launch_contract, thread};

use self::maths::{Cubed, Step::*, square};
use super::{tensor, zeros};

const LIMIT: u32 = 3;

mod maths {
    pub enum Step {
        Up,
        Down,
    }

    pub fn square(x: u32) -> u32 {
        x * x
    }

    pub trait Cubed {
        fn cubed(self) -> Self;
    }

    macro_rules! cubed {
        ($($type:ty),*) => {$(
            impl Cubed for $type {
                fn cubed(self) -> Self {
                    self * self * self
                }
            }
        )*};
    }
    cubed!(u32);
}

#[derive(Clone, Copy)]
struct Line {
    slope: f32,
    ends: [(u8, i64); 2],
}

impl Line {
    fn at(self, x: f32) -> f32 {
        self.slope * x + f32::from(self.ends[1].0) + self.ends[0].1 as f32
    }

    fn describe(self) -> String {
        self.to_string()
    }
}

impl fmt::Display for Line {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&format!("{}x", self.slope))
    }
}

/// It has the name of a kernel's variable.
fn value() -> HashMap<u8, Tensor<u8>> {
    HashMap::new()
}

#[cuda_module(targets = ["sm_80"])]
mod kernels {
    use super::*;

    #[kernel]
    fn mixed(mut x: DisjointSlice<u32>) {
        let Some((value, _)) = x.get_mut_indexed() else { return };
        let step = if *value > 1 { Up } else { Down };
        *value = match (*value, step) {
            (LIMIT, _) => include!("included.in"),
            (other, Up) => square(other).add(other.cubed()),
            (_, Down) => 0,
        };
    }

    #[kernel]
    fn along(line: Line, skipped: usize, _: (), mut y: DisjointSlice<f32>) {
        if let Some((y, index)) = y.get_mut_indexed() {
            *y = line.at((index.get() + skipped) as f32);
        }
    }

    #[kernel]
    fn bits(half: f16, brain: bf16, single: f32, double: f64, mut y: DisjointSlice<u64>) {
        let all = [half.to_bits().into(), brain.to_bits().into(), single.to_bits().into(), double.to_bits()];
        if let Some((y, index)) = y.get_mut_indexed() {
            *y = all[index.get()];
        }
    }

    #[kernel]
    #[launch_contract(threads = "x.size")]
    fn count(x: &[u32], evens: &[DeviceAtomicU32], odds: &[DeviceAtomicU32]) {
        if let Some(x) = x.get(thread::index_1d().get()) {
            [evens, odds][*x as usize % 2][0].fetch_add(1, Relaxed);
        }
    }

    #[kernel]
    #[launch_contract(
        signature = "pieces(y: out u64[n])",
        constants = { N = [256, 512] },
        partition = { y = ["N"] },
    )]
    fn pieces<const N: usize>(mut y: crosswarp::tile::Piece<u64, N>) {
        y.store(crosswarp::tile::Tile::splat(N as u64));
    }

    #[kernel]
    #[launch_contract(block = 1, grid = 1)]
    unsafe fn store(y: *mut u32) {
        // SAFETY: the caller gives it an element.
        unsafe { *y = 9 }
    }
}

#[test]
fn kernels_use_the_items_around_their_module() -> Result<()> {
    let mut x = tensor(&[1, 2, 3, 4]);
    kernels::load()?.mixed(&mut x).run()?;
    assert_eq!(x.to_vec()?, [0, 12, 77, 80]);
    assert!(value().is_empty());
    Ok(())
}

#[test]
fn a_struct_is_passed_whole() -> Result<()> {
    let (line, mut y) = (Line { slope: 0.5, ends: [(1, -100), (7, 1000)] }, zeros(2));
    kernels::load()?.along(line, 4, (), &mut y).run()?;
    assert_eq!((y.to_vec()?, line.describe()), (vec![line.at(4.0), line.at(5.0)], "0.5x".to_owned()));
    Ok(())
}

#[test]
fn a_nan_keeps_its_bits() -> Result<()> {
    let (module, mut y) = (kernels::load()?, zeros(4));
    let signalling = [0x7C01, 0x7F81, 0x7F80_0001, 0x7FF0_0000_0000_0001];
    let negative = [0xFD55, 0xFFA5, 0xFFA5_5555, 0xFFF5_5555_5555_5555];
    let quiet = [0x7FFF, 0xFFC1, 0x7FC0_1234, 0xFFF8_0000_0000_1234];
    // The first launch is planned, and the others are remembered.
    for all @ [half, brain, single, double] in [signalling, negative, quiet, signalling] {
        let (half, brain) = (f16::from_bits(half as u16), bf16::from_bits(brain as u16));
        module.bits(half, brain, f32::from_bits(single as u32), f64::from_bits(double), &mut y).run()?;
        assert_eq!(y.to_vec()?, all);
    }
    Ok(())
}

#[test]
fn one_atomic_tensor_can_be_passed_twice() -> Result<()> {
    let mut total = zeros(1);
    let shared = total.atomic();
    kernels::load()?.count(&tensor(&[1, 2, 3]), shared, shared).run()?;
    assert_eq!(total.to_vec()?, [3]);
    Ok(())
}

#[test]
fn the_host_chooses_among_the_partitions_that_were_built() -> Result<()> {
    let (module, mut y) = (kernels::load()?, zeros(600));
    for size in [512, 256, 512] {
        module.pieces(&mut y).partition(&[size]).run()?;
        assert_eq!(y.to_vec()?, [size as u64; 600]);
    }
    module.pieces(&mut y).run()?;
    assert_eq!(y.to_vec()?, [256; 600]);
    let error = module.pieces(&mut y).partition(&[128]).run().unwrap_err();
    assert_eq!(error.to_string(), "kernels.pieces: the tile [128] was chosen, but it was built for [256], [512]");
    assert_eq!(module.mixed(&mut zeros(1)).partition(&[]).run().unwrap_err().kind(), ErrorKind::Contract);
    Ok(())
}

#[test]
fn an_unsafe_kernel_has_an_unsafe_launcher() -> Result<()> {
    let (module, mut y) = (kernels::load()?, zeros(1));
    // SAFETY: it has an element.
    unsafe { module.store(&mut y) }.run()?;
    assert_eq!(y.to_vec()?, [9]);
    Ok(())
}

#[test]
fn a_module_may_be_in_a_function_and_a_panic_names_its_line() -> Result<()> {
    #[cuda_module(targets = ["sm_80"])]
    mod local {
        pub const LINE: u32 = line!();
        #[crosswarp::kernel]
        fn copy(x: &[u32], mut y: crosswarp::DisjointSlice<u32>) {
            *y.get_mut_indexed().unwrap().0 = x[super::LIMIT as usize];
        }
    }
    // A GPU's context would be lost.
    let cpu = |len| Tensor::zeros(crosswarp::Device::Cpu, &[len]);
    let error = local::load()?.copy(&cpu(3)?, &mut cpu(256)?).run().unwrap_err();
    let wanted = format!("panicked at src/tests/modules.rs:{}: index out of bounds", local::LINE + 3);
    assert!(error.kind() == ErrorKind::Kernel && error.to_string().contains(&wanted), "{error}");
    Ok(())
}
