//! What the build is told about a kernel's tiles.
//!
//! It compiles a second copy of each kernel, its outline, in which tiles hold no values and only the calls below are
//! left. From those it finds which tensor each axis of a tile runs along, and what the user's own code does. In the
//! kernel itself they are constants or nothing. `frontends/llvm/tile_outline.h` is the other side.

use core::ops::BitOr;

unsafe extern "C" {
    #[link_name = "crosswarp.tile.is_outline"]
    pub safe fn is_outline() -> bool;
    /// The build numbers each `site`. In the kernel itself, this gives 0 if the launch has checked `index`.
    #[link_name = "crosswarp.tile.load"]
    pub safe fn load(site: u32, tensor: *const (), axis: usize, size: usize, index: usize, reach: Reach) -> u64;
    #[link_name = "crosswarp.tile.store"]
    pub safe fn store(axis: u64, tensor: *const (), which: usize, is_part: bool);
    /// Gives a stand-in for the result.
    #[link_name = "crosswarp.tile.reduce"]
    pub safe fn reduce(axis: u64) -> u64;
    /// The axes are multiplied place by place, so they must be equally long.
    #[link_name = "crosswarp.tile.pair"]
    pub safe fn pair(axes: u64);
    /// Has the build refuse the kernel unless it can see that all threads do everything with tiles together.
    #[link_name = "crosswarp.tile.uniform"]
    pub safe fn require_uniform();
    /// Has the build refuse the kernel if the threads may get here apart, or with different values.
    #[link_name = "crosswarp.tile.same"]
    pub safe fn require_same(value: usize);
    #[link_name = "crosswarp.tile.closure"]
    safe fn closure(function: *const ());
}

/// Where a loaded tile may lie.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Reach {
    /// At least partly in its tensor.
    Inside,
    Padded,
    /// Anywhere, and not just where its index says.
    Shifted,
}

/// For [`load`]: an index that is known only as the kernel runs.
pub const COMPUTED: usize = usize::MAX;
/// For [`load`]: each index of a strip in turn.
pub const STRIP: usize = usize::MAX - 1;

/// For the rows and for the columns of a tile, the results of every [`load`] that they come from, ORed together.
#[derive(Clone, Copy)]
pub struct Lineage(pub [u64; 2]);

impl Lineage {
    pub const NONE: Self = Self([0, 0]);

    /// That of a tile whose index needs no check.
    #[inline(always)]
    pub fn of<const R: usize, const C: usize>(tensor: *const (), index: [usize; 2], reach: Reach) -> Self {
        Self([load(0, tensor, 0, R, index[0], reach), load(0, tensor, 1, C, index[1], reach)])
    }

    #[inline]
    pub fn transposed(self) -> Self {
        Self([self.0[1], self.0[0]])
    }
}

impl BitOr for Lineage {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self([self.0[0] | other.0[0], self.0[1] | other.0[1]])
    }
}

/// Has the build refuse `function` if it has a side effect.
#[inline(always)]
pub fn require_pure<A, B, F: Fn(A) -> B>(_function: &F) {
    unsafe fn apply<A, B, F: Fn(A) -> B>(function: &F, argument: *mut A, result: *mut B) {
        // SAFETY: the build only inspects this function, and nothing calls it.
        unsafe { result.write(function(argument.read())) }
    }
    if is_outline() {
        closure(apply::<A, B, F> as *const ());
    }
}
