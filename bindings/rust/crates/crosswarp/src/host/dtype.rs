//! What the host knows of an [`Element`], from the name of its dtype.

use super::sys::{self, DLDataType, cw_arg};
use crate::device_copy::is_same;
use crate::{DeviceCopy, Element, bf16, f16};

const INT: u8 = 0;
const UINT: u8 = 1;
const FLOAT: u8 = 2;
const BFLOAT: u8 = 4;
const COMPLEX: u8 = 5;
const BOOL: u8 = 6;

const DTYPES: [(&str, u8, u8, u16); 19] = [
    ("bool", BOOL, 8, 1),
    ("i8", INT, 8, 1),
    ("i16", INT, 16, 1),
    ("i32", INT, 32, 1),
    ("i64", INT, 64, 1),
    ("u8", UINT, 8, 1),
    ("u16", UINT, 16, 1),
    ("u32", UINT, 32, 1),
    ("u64", UINT, 64, 1),
    ("f16", FLOAT, 16, 1),
    ("bf16", BFLOAT, 16, 1),
    ("f32", FLOAT, 32, 1),
    ("f64", FLOAT, 64, 1),
    ("c64", COMPLEX, 64, 1),
    ("c128", COMPLEX, 128, 1),
    ("f8e4m3", 10, 8, 1),
    ("f8e5m2", 12, 8, 1),
    ("f8e8m0", 14, 8, 1),
    ("f4e2m1x2", 17, 4, 2),
];

/// The dtype, and how many of its numbers fill `bytes`.
const fn named(wanted: &str, bytes: usize) -> (DLDataType, usize) {
    let mut rest = DTYPES.as_slice();
    while let [(name, code, bits, lanes), others @ ..] = rest {
        let each = *bits as usize * *lanes as usize / 8;
        if is_same(name, wanted) && bytes != 0 && bytes.is_multiple_of(each) {
            return (DLDataType { code: *code, bits: *bits, lanes: *lanes }, bytes / each);
        }
        rest = others;
    }
    panic!("this Element's DTYPE is no dtype of its size")
}

#[inline]
pub fn of<T: DeviceCopy>() -> DLDataType {
    const { named(T::NUMBERS, size_of::<T>()).0 }
}

/// The size of the last axis that the library sees and a `TensorRef<T>` hides, unless `T` is one number.
#[inline]
pub fn hidden_axis<T: DeviceCopy>() -> Option<usize> {
    Some(const { named(T::NUMBERS, size_of::<T>()).1 }).filter(|&numbers| numbers > 1)
}

/// `shape`, as the library sees it.
pub fn whole_shape<T: DeviceCopy>(shape: &[usize]) -> Vec<usize> {
    shape.iter().copied().chain(hidden_axis::<T>()).collect()
}

pub fn name_of(dtype: DLDataType) -> &'static str {
    DTYPES.iter().find(|it| (it.1, it.2, it.3) == (dtype.code, dtype.bits, dtype.lanes)).map_or("unknown", |it| it.0)
}

/// `converted`, unless it is a NaN: that gets the sign and the fraction of `bits`, which a conversion need not keep. The
/// launch takes them back from there.
#[inline]
fn widened<const BITS: u32, const FRACTION: u32>(converted: f64, bits: u32) -> f64 {
    if !converted.is_nan() {
        return converted;
    }
    let bits = u64::from(bits);
    f64::from_bits(bits >> (BITS - 1) << 63 | f64::INFINITY.to_bits() | bits << (64 - FRACTION) >> 12)
}

/// A dtype that only tensors have gives an argument that every launch refuses.
#[inline]
pub fn scalar<T: Element>(value: T) -> cw_arg {
    #[inline]
    fn bits<T, Number: Copy>(value: &T) -> Number {
        assert_eq!(size_of::<T>(), size_of::<Number>());
        // SAFETY: an Element is laid out as its dtype is, and any bits make a number.
        unsafe { std::mem::transmute_copy(value) }
    }
    let int = |number: i64| (sys::ARG_INT, number as u64);
    let uint = |number: u64| (sys::ARG_UINT, number);
    let float = |number: f64| (sys::ARG_FLOAT, number.to_bits());
    let (dtype, value) = (of::<T>(), &value);
    let (kind, value) = match (dtype.code, dtype.bits) {
        (BOOL, _) => (sys::ARG_BOOL, bits::<T, u8>(value).into()),
        (INT, 8) => int(bits::<T, i8>(value).into()),
        (INT, 16) => int(bits::<T, i16>(value).into()),
        (INT, 32) => int(bits::<T, i32>(value).into()),
        (INT, _) => int(bits(value)),
        (UINT, 8) => uint(bits::<T, u8>(value).into()),
        (UINT, 16) => uint(bits::<T, u16>(value).into()),
        (UINT, 32) => uint(bits::<T, u32>(value).into()),
        (UINT, _) => uint(bits(value)),
        (BFLOAT, _) => float(widened::<16, 7>(bits::<T, bf16>(value).into(), bits::<T, u16>(value).into())),
        (FLOAT, 16) => float(widened::<16, 10>(bits::<T, f16>(value).into(), bits::<T, u16>(value).into())),
        (FLOAT, 32) => float(widened::<32, 23>(bits::<T, f32>(value).into(), bits(value))),
        (FLOAT, _) => float(bits(value)),
        _ => (sys::ARG_NONE, 0),
    };
    cw_arg { kind, flags: 0, value }
}

/// Makes valid values of what a device wrote: C++ and Triton kernels may store any byte in a `bool`.
///
/// # Safety
/// `len` elements at `elements` are initialised bytes that can be written.
pub unsafe fn make_valid<T: DeviceCopy>(elements: *mut T, len: usize) {
    if of::<T>().code == BOOL {
        // SAFETY: the caller's, as each `bool` has one byte.
        for byte in unsafe { std::slice::from_raw_parts_mut(elements.cast::<u8>(), len * size_of::<T>()) } {
            *byte = u8::from(*byte != 0);
        }
    }
}
