//! Tables of functions that are each one piece of PTX.

/// Defines a function for each row, which is `name(parameters) -> result = "constraints" "template" "more";`. The
/// constraints, the template and the kind are those of `frontends/llvm/assembly.h`. A result is operand 0.
///
/// A table begins `"kind" safe;`, or `"kind" unsafe "what all its functions ask of the caller";`.
///
/// A safe function that is not `pure` may depend on the thread that calls it. It also takes the lane's number, which
/// PTX does not use, so that the checks of tile code see that.
macro_rules! instructions {
    ("pure" safe; $($rows:tt)*) => { $crate::instruction::instructions! { @safe "pure" [] $($rows)* } };
    ($kind:literal safe; $($rows:tt)*) => {
        $crate::instruction::instructions! { @safe $kind [",r" lane_id] $($rows)* }
    };
    (@safe $kind:literal $lane:tt
     $($(#[$doc:meta])* $name:ident $parameters:tt $(-> $result:ty)? = $constraints:literal $($text:literal)+;)*) => {$(
        $crate::instruction::instructions! {
            @[$(#[$doc])* pub fn] $name $parameters [$($result)?] $lane $constraints $kind $($text)+
        }
    )*};
    ($kind:literal unsafe $safety:literal;
     $($(#[$doc:meta])* $name:ident $parameters:tt $(-> $result:ty)? = $constraints:literal $($text:literal)+;)*) => {$(
        $crate::instruction::instructions! {
            @[$(#[$doc])* #[doc = concat!("\n # Safety\n ", $safety)] pub unsafe fn]
            $name $parameters [$($result)?] [] $constraints $kind $($text)+
        }
    )*};
    (@[$($head:tt)*] $name:ident($($parameter:ident: $type:ty),*) [$($result:ty)?] [$($r:literal $lane:ident)?]
     $constraints:literal $kind:literal $($text:literal)+) => {
        #[inline(always)]
        #[allow(clippy::too_many_arguments)]
        $($head)* $name($($parameter: $type),*) $(-> $result)? {
            #[allow(clashing_extern_declarations)]
            unsafe extern "C" {
                #[link_name = concat!("crosswarp.asm.", $constraints, $($r,)? "|", $kind, "|", $($text),+)]
                fn instruction($(result: *mut $result,)? $($parameter: $type,)* $($lane: u32)?);
            }
            #[allow(unused_mut, unused_variables)]
            let mut result = core::mem::MaybeUninit::uninit();
            // SAFETY: the table's. The instruction writes all of its result, if that is not `()`.
            unsafe {
                instruction(
                    $(core::mem::MaybeUninit::<$result>::as_mut_ptr(&mut result),)?
                    $($parameter,)* $($crate::warp::$lane())?
                );
                result.assume_init()
            }
        }
    };
}
pub(crate) use instructions;

/// Defines safe functions that are each one arithmetic instruction. A group begins with their type, constraints and
/// operands, and then has each one's name and instruction.
macro_rules! arithmetic {
    ($($parameters:tt -> $result:ty = $constraints:literal $operands:literal
       { $($name:ident $text:literal)* })*) => {$($(
        $crate::instruction::instructions! {
            "pure" safe;
            #[doc = concat!("PTX's `", $text, "`.")]
            #[must_use]
            $name $parameters -> $result = $constraints $text " " $operands ";";
        }
    )*)*};
}
pub(crate) use arithmetic;

/// Runs `"instruction N;"`, where `N` is at most `$pending`. PTX wants a literal, and to wait for more is always right.
macro_rules! wait_for_groups {
    ($instruction:literal, $pending:expr) => {
        $crate::instruction::wait_for_groups!($instruction, $pending, 0 1 2 3 4 5 6)
    };
    ($instruction:literal, $pending:expr, $($count:literal)*) => {
        match $pending {
            $($count => $crate::target::asm!("memory", [$instruction, " ", $count, ";"]),)*
            _ => $crate::target::asm!("memory", [$instruction, " 7;"]),
        }
    };
}
pub(crate) use wait_for_groups;
