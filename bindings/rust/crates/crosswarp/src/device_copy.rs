//! The types that a host can keep in a tensor.

use crate::Element;

/// What a host's tensor holds: an [`Element`], an array, a vector, or a struct with `#[derive(DeviceCopy)]`.
///
/// # Safety
/// It has the same layout on the GPU, and no padding. It is made of `NUMBERS`, and any of those make a value.
pub unsafe trait DeviceCopy: Copy + 'static {
    /// That of all its numbers, or `u8` for a mixture.
    const NUMBERS: &'static str;
}

// SAFETY: that of `Element`.
unsafe impl<T: Element> DeviceCopy for T {
    const NUMBERS: &'static str = T::DTYPE;
}

// SAFETY: an array adds no padding.
unsafe impl<T: DeviceCopy, const N: usize> DeviceCopy for [T; N] {
    const NUMBERS: &'static str = T::NUMBERS;
}

pub const fn is_same(a: &str, b: &str) -> bool {
    let (mut a, mut b) = (a.as_bytes(), b.as_bytes());
    while let ([x, xs @ ..], [y, ys @ ..]) = (a, b) {
        if *x != *y {
            return false;
        }
        (a, b) = (xs, ys);
    }
    a.is_empty() && b.is_empty()
}

/// Of a struct of `bytes`, with fields of these dtypes and sizes. `frontends/rust/elements.cpp` has the same rule.
pub const fn common_dtype(mut bytes: usize, mut fields: &[(&'static str, usize)]) -> &'static str {
    let mut common = None;
    while let [(dtype, size), rest @ ..] = fields {
        assert!(!is_same(dtype, "bool"), "a struct in a tensor cannot hold a bool: use a u8");
        common = Some(match common {
            Some(earlier) if !is_same(earlier, dtype) => "u8",
            _ => *dtype,
        });
        (bytes, fields) = (bytes - *size, rest);
    }
    assert!(bytes == 0, "a struct in a host's tensor cannot have padding: fill the gaps with fields");
    common.expect("a struct in a tensor needs a field")
}
