//! The 16-bit floats' conversions on the host, which has no instruction for them. `FRACTION` is their count of such bits.

/// The exponent of the least normal number.
const fn least_exponent(fraction: u32) -> i32 {
    2 - (1 << (14 - fraction))
}

const fn infinity(fraction: u32) -> u16 {
    0x7FFF >> fraction << fraction
}

const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The nearest value, and the even one of two.
pub fn narrow<const FRACTION: u32>(value: f64) -> u16 {
    const WHOLE: f64 = power_of_two(52);
    if value.is_nan() {
        return 0x7FFF;
    }
    let (sign, magnitude) = (u16::from(value.is_sign_negative()) << 15, value.abs().min(power_of_two(200)));
    let exponent = ((magnitude.to_bits() >> 52) as i32 - 1023).max(least_exponent(FRACTION));
    // Adding 2^52 rounds to an integer. Its leading one then carries into the exponent's field.
    let significand = magnitude * power_of_two(FRACTION as i32 - exponent) + WHOLE - WHOLE;
    let bits = (((exponent - least_exponent(FRACTION)) as u32) << FRACTION) + significand as u32;
    sign | bits.min(infinity(FRACTION).into()) as u16
}

pub fn widen<const FRACTION: u32>(bits: u16) -> f64 {
    let magnitude = bits & 0x7FFF;
    let field = (magnitude >> FRACTION).max(1);
    let value = match magnitude.cmp(&infinity(FRACTION)) {
        core::cmp::Ordering::Greater => f64::NAN,
        core::cmp::Ordering::Equal => f64::INFINITY,
        core::cmp::Ordering::Less => {
            let significand = magnitude - ((field - 1) << FRACTION);
            f64::from(significand) * power_of_two(i32::from(field) - 1 + least_exponent(FRACTION) - FRACTION as i32)
        }
    };
    if bits == magnitude { value } else { -value }
}
