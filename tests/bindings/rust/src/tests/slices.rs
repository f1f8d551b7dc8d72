//! Items that no path leads to, or that are easy to take for others, mean on the device what they do on the host.
#![allow(unused)]

use std::ops::Mul;

use self::defaults::*;
use super::tensor;

include!("codes.in");

mod defaults {
    pub const SETTING: i32 = 2;

    pub fn doubled(x: i32) -> i32 {
        x
    }
}

macro_rules! setting {
    ($name:ident = $value:expr) => {
        const $name: i32 = $value;
    };
}
setting!(SETTING = 100);

#[cfg(not(test))]
mod chosen {
    pub const GAIN: i32 = 2;
}
#[cfg(test)]
mod chosen {
    pub const GAIN: i32 = 3;
}

#[cfg_attr(test, path = "codes.in")]
mod codes;

trait Sides {
    fn sides(&self) -> i32 {
        1
    }

    fn name(&self) -> String {
        String::new()
    }
}

struct Shape<T>(T);
type Square = Shape<i32>;

impl<T> Sides for Shape<T> {}

impl Square {
    fn sides(&self) -> i32 {
        4
    }

    fn len(&self) -> usize {
        self.0.to_string().len()
    }
}

struct Doubles<'a>(&'a mut i32);
struct Adds<'a>(&'a mut i32);

impl core::ops::Drop for Doubles<'_> {
    fn drop(&mut self) {
        let vec = 2;
        *self.0 *= vec;
    }
}

const _: () = {
    impl Drop for Adds<'_> {
        fn drop(&mut self) {
            *self.0 += 7;
        }
    }
};

struct Even(i32);

impl TryFrom<i32> for Even {
    type Error = ();

    fn try_from(value: i32) -> Result<Self, ()> {
        if value % 2 == 0 { Ok(Self(value)) } else { Err(()) }
    }
}

macro_rules! product {
    ($type:ty) => {
        impl Mul<i32> for $type {
            type Output = i32;

            fn mul(self, other: i32) -> i32 {
                self.0 * other
            }
        }
    };
}
macro_rules! products {
    ($($type:ty),*) => { $(product!($type);)* };
}
products!(Even);

struct Step {
    act: fn(i32) -> i32,
}

fn act(x: i32) -> i32 {
    x + 11
}

enum Action {
    Run(String),
}

struct Defer<F: FnMut()>(F);

impl<Action: FnMut()> Drop for Defer<Action> {
    fn drop(&mut self) {
        (self.0)();
    }
}

trait Wide {
    const WIDTH: i32 = 1;
}

impl Wide for Even {}

impl Even {
    const WIDTH: i32 = 8;

    fn label(&self) -> String {
        self.0.to_string()
    }

    fn shifted(self, x: &mut crosswarp::Tensor<i32>) -> crosswarp::Result<()> {
        let by = self.0;
        kernels::load()?.map(move |x| x + by + Even::WIDTH, x).run()
    }
}

impl std::fmt::Display for Even {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.label().to_lowercase())
    }
}

impl std::str::FromStr for Even {
    type Err = Action;

    fn from_str(text: &str) -> Result<Self, Action> {
        Err(Action::Run(text.into()))
    }
}

macro_rules! width {
    ($type:ident) => {
        $type::WIDTH + $crate::tests::slices::defaults::SETTING
    };
}

fn doubled(x: i32) -> i32 {
    2 * x
}

#[cfg(target_os = "linux")]
const SYSTEM: i32 = 1;
#[cfg(not(target_os = "linux"))]
const SYSTEM: i32 = 0;

#[cfg_attr(not(panic = "abort"), repr(align(8)))]
struct Padded(u8);

macro_rules! bits {
    ($($condition:meta),*) => { [$(cfg!($condition)),*].iter().fold(0, |bits, &it| 2 * bits + i32::from(it)) };
}

fn platform() -> i32 {
    let passed = bits!(unix, windows, target_family = "unix", target_arch = "x86_64", target_feature = "sse2");
    let written = [cfg!(panic = "abort"), cfg!(panic = "unwind"), cfg!(target_env = ""), cfg!(target_env = "gnu")];
    written.iter().fold(passed, |bits, &it| 2 * bits + i32::from(it)) * 100 + 10 * SYSTEM + align_of::<Padded>() as i32
}

fn case(number: usize, mut x: i32) -> i32 {
    match number {
        0 => i32::from(matches!(x, MULTIPLY)),
        1 => SETTING + chosen::GAIN + codes::MULTIPLY,
        2 => Shape(x).sides() + [x].len() as i32,
        3 => {
            drop(Doubles(&mut x));
            drop(Adds(&mut x));
            x
        }
        4 => Even::try_from(x).map_or(-1, |even| even * 3),
        5 => (Step { act }.act)(x),
        6 => i32::from(cfg!(debug_assertions)),
        7 => {
            drop(Defer(|| x += 100));
            x
        }
        8 => width!(Even),
        9 => {
            let doubled = [x].map(doubled);
            doubled[0]
        }
        10 => platform(),
        _ => (1000.0 * crosswarp::Float::erf(x as f32 / 8.0) * crosswarp::Float::rsqrt(4.0f32)) as i32,
    }
}

#[crosswarp::cuda_module(targets = ["sm_80"])]
mod kernels {
    #[crosswarp::kernel]
    fn map<F: Fn(i32) -> i32>(f: F, mut x: crosswarp::DisjointSlice<i32>) {
        if let Some((x, _)) = x.get_mut_indexed() {
            *x = f(*x);
        }
    }

    #[crosswarp::kernel]
    fn cases(mut x: crosswarp::DisjointSlice<i32>) {
        if let Some((x, index)) = x.get_mut_indexed() {
            *x = super::case(index.get(), *x);
        }
    }
}

#[test]
fn the_device_computes_what_the_host_does() -> crosswarp::Result<()> {
    for value in [2, 5] {
        let mut x = tensor(&[value; 12]);
        kernels::load()?.cases(&mut x).run()?;
        assert_eq!(x.to_vec()?, (0..12).map(|number| case(number, value)).collect::<Vec<_>>());
    }
    Ok(())
}

#[test]
fn a_closure_may_be_in_a_method_of_a_type_that_kernels_use() -> crosswarp::Result<()> {
    let mut x = tensor(&[1]);
    Even(20).shifted(&mut x)?;
    assert_eq!(x.to_vec()?, [29]);
    Ok(())
}
