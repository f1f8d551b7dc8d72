//! Arithmetic and comparisons, value by value. The other side is a tile of the same shape, or a scalar.

use core::ops;

use super::Tile;
use crate::{bf16, f16};

macro_rules! scalar_on_the_left {
    ($Operator:ident $operate:ident: $($type:ty)*) => {$(
        impl<const R: usize, const C: usize> ops::$Operator<Tile<$type, R, C>> for $type {
            type Output = Tile<$type, R, C>;

            #[inline(always)]
            fn $operate(self, tile: Self::Output) -> Self::Output {
                tile.map(|value| self.$operate(value))
            }
        }
    )*};
}

macro_rules! binary {
    ($($Operator:ident $operate:ident $Assign:ident $assign:ident),*) => {$(
        impl<T, Other, const R: usize, const C: usize> ops::$Operator<Other> for Tile<T, R, C>
        where
            T: Copy + ops::$Operator<Output = T>,
            Other: Into<Self>,
        {
            type Output = Self;

            #[inline(always)]
            fn $operate(self, other: Other) -> Self {
                self.combine(other.into(), T::$operate)
            }
        }

        impl<T, Other, const R: usize, const C: usize> ops::$Assign<Other> for Tile<T, R, C>
        where
            T: Copy + ops::$Operator<Output = T>,
            Other: Into<Self>,
        {
            #[inline(always)]
            fn $assign(&mut self, other: Other) {
                *self = self.combine(other.into(), T::$operate);
            }
        }
    )*};
}

macro_rules! arithmetic {
    ($($Operator:ident $operate:ident $Assign:ident $assign:ident),*) => {$(
        binary!($Operator $operate $Assign $assign);
        scalar_on_the_left!($Operator $operate: i8 i16 i32 i64 isize u8 u16 u32 u64 usize f16 bf16 f32 f64);
    )*};
}

macro_rules! unary {
    ($($Operator:ident $operate:ident),*) => {$(
        impl<T: Copy + ops::$Operator<Output = T>, const R: usize, const C: usize> ops::$Operator for Tile<T, R, C> {
            type Output = Self;

            #[inline(always)]
            fn $operate(self) -> Self {
                self.map(T::$operate)
            }
        }
    )*};
}

macro_rules! comparisons {
    ($($name:ident $symbol:tt),*) => {
        impl<T: Copy + PartialOrd, const R: usize, const C: usize> Tile<T, R, C> {$(
            #[doc = concat!("Where `self ", stringify!($symbol), " other`.")]
            #[inline(always)]
            pub fn $name(self, other: impl Into<Self>) -> Tile<bool, R, C> {
                self.combine(other.into(), |a, b| a $symbol b)
            }
        )*}
    };
}

arithmetic!(Add add AddAssign add_assign, Sub sub SubAssign sub_assign, Mul mul MulAssign mul_assign);
arithmetic!(Div div DivAssign div_assign, Rem rem RemAssign rem_assign);
binary!(BitAnd bitand BitAndAssign bitand_assign, BitOr bitor BitOrAssign bitor_assign);
binary!(BitXor bitxor BitXorAssign bitxor_assign, Shl shl ShlAssign shl_assign, Shr shr ShrAssign shr_assign);
unary!(Neg neg, Not not);
comparisons!(lt <, le <=, gt >, ge >=, eq ==, ne !=);
