//! Generic kernels are built for what the host gives them.

use crosswarp::{Element, Result, cuda_module, f16};

use super::{tensor, zeros};

const OFFSET: f32 = 100.0;

fn halved(x: f32) -> f32 {
    x / 2.0
}

#[derive(Clone, Copy)]
struct Times(i32);

impl kernels::Operation for Times {
    fn apply(self, x: i32) -> i32 {
        x * self.0
    }
}

#[cuda_module(targets = ["sm_80"])]
mod kernels {
    use core::ops::Mul;

    use crosswarp::{DisjointSlice, kernel, launch_contract};

    pub trait Operation: Copy {
        fn apply(self, x: i32) -> i32;
    }

    #[derive(Clone, Copy)]
    pub struct Negate;

    impl Operation for Negate {
        fn apply(self, x: i32) -> i32 {
            -x
        }
    }

    #[kernel(u8)]
    fn scale<T: Copy + Mul<Output = T>>(factor: T, x: &[T], mut y: DisjointSlice<T>) {
        if let Some((y, index)) = y.get_mut_indexed() {
            *y = factor * x[index.get()];
        }
    }

    #[kernel]
    #[launch_contract(signature = "repeat(value: T, y: out T[n])", block = 32, threads = "n")]
    fn repeat<T: Copy + Mul<Output = T>, const POWER: usize>(value: T, mut y: DisjointSlice<T>) {
        if let Some((y, _)) = y.get_mut_indexed() {
            *y = (1..POWER).fold(value, |product, _| product * value);
        }
    }

    #[kernel]
    fn apply<Op: Operation>(operation: Op, mut x: DisjointSlice<i32>) {
        if let Some((x, _)) = x.get_mut_indexed() {
            *x = operation.apply(*x);
        }
    }

    #[kernel]
    fn map<T: Copy, U, F>(f: F, x: &[T], mut y: DisjointSlice<U>)
    where
        F: Fn(T) -> U,
    {
        if let Some((y, index)) = y.get_mut_indexed() {
            *y = f(x[index.get()]);
        }
    }
}

fn scaled<T: Element + std::ops::Mul<Output = T>>(factor: T, x: T) -> Result<T> {
    let mut y = zeros(1);
    kernels::load()?.scale(factor, &tensor(&[x]), &mut y).run()?;
    Ok(y.to_vec()?[0])
}

#[test]
fn types_are_inferred_through_generic_functions() -> Result<()> {
    assert_eq!((scaled(1.5, 3.0)?, scaled(1usize << 40, 3)?), (4.5, 3 << 40));
    assert_eq!(scaled(f16::from_f32(0.5), f16::MAX)?.to_f32(), 32752.0);
    let package = crosswarp::Package::from_bytes(kernels::PACKAGE)?;
    let built: Vec<_> = package.kernel_names().filter(|name| name.starts_with("scale")).collect();
    assert_eq!(built, ["scale__u8", "scale__f16", "scale__f64", "scale__usize"]);
    Ok(())
}

#[test]
fn constants_and_types_fill_a_written_contract() -> Result<()> {
    let (module, mut y) = (kernels::load()?, zeros(2));
    module.repeat::<i32, 3>(-2, &mut y).run()?;
    assert_eq!(y.to_vec()?, [-8, -8]);
    module.repeat::<_, 2>(-2, &mut y).run()?;
    assert_eq!(y.to_vec()?, [4, 4]);
    Ok(())
}

#[test]
fn types_that_no_tensor_shows_are_told_apart() -> Result<()> {
    let (module, mut x) = (kernels::load()?, tensor(&[3]));
    module.apply(kernels::Negate, &mut x).run()?;
    module.apply(Times(5), &mut x).run()?;
    assert_eq!(x.to_vec()?, [-15]);
    Ok(())
}

#[test]
fn closures_bring_their_captures() -> Result<()> {
    let (module, x, mut y) = (kernels::load()?, tensor(&[1.0f32, 2.0]), zeros(2));
    for factor in [3.0f32, 4.0] {
        module.map(move |x| x * factor, &x, &mut y).run()?;
        assert_eq!(y.to_vec()?, [factor, 2.0 * factor]);
        // The same captures, and other code.
        module.map(move |x| halved(x) + factor + OFFSET, &x, &mut y).run()?;
        assert_eq!(y.to_vec()?, [100.5 + factor, 101.0 + factor]);
    }

    let (small, wide, flag, terms) = (3u8, 1i64 << 40, true, [1u16, 10]);
    let mut z = zeros(2);
    module
        .map(
            move |x| {
                if flag {
                    i64::from(small) + wide * x as i64 + terms.iter().map(|&it| i64::from(it)).sum::<i64>()
                } else {
                    0
                }
            },
            &x,
            &mut z,
        )
        .run()?;
    assert_eq!(z.to_vec()?, [14 + wide, 14 + 2 * wide]);
    module.map(|x| wide - i64::from(terms[x as usize - 1]), &x, &mut z).run()?;
    assert_eq!(z.to_vec()?, [wide - 1, wide - 10]);
    module.map(|x| -x, &x, &mut y).run()?;
    assert_eq!(y.to_vec()?, [-1.0, -2.0]);
    Ok(())
}
