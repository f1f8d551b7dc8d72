//! Permutations of bytes. Bytes 0 to 3 are `a`'s, and 4 to 7 are `b`'s.
//!
//! In [`prmt`], each of the selector's low four nibbles names a byte, and with 8 added, that byte's sign. In the
//! others, the selector's low two bits choose one of PTX's fixed patterns.

use crate::instruction::arithmetic;

arithmetic! {
    (a: u32, b: u32, selector: u32) -> u32 = "=r,r,r,r" "%0, %1, %2, %3" {
        prmt "prmt.b32"  prmt_f4e "prmt.b32.f4e"  prmt_b4e "prmt.b32.b4e"
    }
    (a: u32, selector: u32) -> u32 = "=r,r,r" "%0, %1, 0, %2" {
        prmt_rc8 "prmt.b32.rc8"  prmt_rc16 "prmt.b32.rc16"  prmt_ecl "prmt.b32.ecl"  prmt_ecr "prmt.b32.ecr"
    }
}
