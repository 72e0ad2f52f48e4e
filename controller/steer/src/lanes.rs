//! Loops that the compiler vectorises on a host, and that stay scalar on a board.
//!
//! Work is done on groups of [`LANES`] items, with an array for each field. A loop over the lanes
//! must have no branch but a choice between values, and all that it calls must be inlined.

use sidestep_types::{Footprint, Point};

/// The items in a group. With one, the arrays vanish, so a board pays for no stack and no stores.
pub(crate) const LANES: usize = if cfg!(feature = "std") { 32 } else { 1 };

/// Evaluates an expression with the widest vectors that the processor has.
#[macro_export]
macro_rules! vectorised {
    ($work:expr) => {
        $crate::with_widest_vectors(
            #[inline(always)]
            || $work,
        )
    };
}

#[doc(hidden)]
#[inline(always)]
pub fn with_widest_vectors<T>(work: impl FnOnce() -> T) -> T {
    // Each instruction set is another copy of the work, and older ones gain little.
    #[cfg(all(feature = "std", target_arch = "x86_64"))]
    {
        use fearless_simd::{Level, Simd};
        if let Some(simd) = Level::new().as_avx512() {
            return simd.vectorize(work);
        } else if let Some(simd) = Level::new().as_avx2() {
            return simd.vectorize(work);
        }
    }
    work()
}

/// A point for each lane.
#[derive(Clone, Copy)]
pub(crate) struct Points([[f32; LANES]; 2]);

impl Points {
    pub const ZERO: Self = Self([[0.0; _]; _]);

    #[inline(always)]
    pub fn get(&self, lane: usize) -> Point {
        Point::new(self.0[0][lane], self.0[1][lane])
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, point: Point) {
        (self.0[0][lane], self.0[1][lane]) = (point.x, point.y);
    }

    /// Sets `lane`, and returns the next, which after the last is 0.
    #[inline(always)]
    pub fn push(&mut self, lane: usize, point: Point) -> usize {
        self.set(lane % LANES, point);
        (lane + 1) % LANES
    }

    /// The gap from `footprint` to each.
    #[inline(always)]
    pub fn gaps_m(&self, footprint: &Footprint) -> [f32; LANES] {
        footprint.gaps(&self.0)
    }
}
