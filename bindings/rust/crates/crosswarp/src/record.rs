//! The attributes leave JSON records in statics, where the build finds them in the bitcode. Parts of
//! that text are trait constants, so it is joined by the compiler and not by the macros.

/// The length of `parts`, end to end.
pub const fn joined_len(mut parts: &[&str]) -> usize {
    let mut len = 0;
    while let [part, rest @ ..] = parts {
        len += part.len();
        parts = rest;
    }
    len
}

/// `parts`, end to end.
pub const fn join<const LEN: usize>(mut parts: &[&str]) -> [u8; LEN] {
    let mut bytes = [0; LEN];
    let mut free: &mut [u8] = &mut bytes;
    while let [part, rest @ ..] = parts {
        let (head, tail) = free.split_at_mut(part.len());
        head.copy_from_slice(part.as_bytes());
        (free, parts) = (tail, rest);
    }
    bytes
}

/// A number in a record.
pub struct Decimal<const N: usize>;

impl<const N: usize> Decimal<N> {
    const DIGITS: [u8; 10] = {
        let (mut digits, mut rest, mut at) = (*b"         0", N as u32, 10);
        while rest != 0 {
            at -= 1;
            (digits[at], rest) = (b'0' + (rest % 10) as u8, rest / 10);
        }
        digits
    };

    /// Its digits, after spaces.
    // SAFETY: they are ASCII.
    pub const TEXT: &'static str = unsafe { core::str::from_utf8_unchecked(&Self::DIGITS) };
}

/// The numbers between commas, with spaces among them. For those that depend on generic parameters.
pub(crate) const fn decimals<const N: usize>(numbers: [usize; N]) -> [u8; 64] {
    let (mut bytes, mut i) = ([b' '; 64], 0);
    while i < N {
        let (mut rest, mut at) = (numbers[i], 21 * i + 20);
        (bytes[at], bytes[at - 1]) = (if i + 1 < N { b',' } else { b' ' }, b'0');
        while rest != 0 {
            at -= 1;
            (bytes[at], rest) = (b'0' + (rest % 10) as u8, rest / 10);
        }
        i += 1;
    }
    bytes
}

pub(crate) const fn text(ascii: &'static [u8]) -> &'static str {
    let Ok(text) = core::str::from_utf8(ascii) else { unreachable!() };
    text
}
