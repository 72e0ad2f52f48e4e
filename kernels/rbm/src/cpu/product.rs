//! A matrix product whose left side is read in place, through tables of offsets.
//!
//! A convolution is then a product with no copy of its patches (no im2col), which a matrix library
//! cannot offer. As in Goto and van de Geijn (2008), a panel of the right side is packed to stay in
//! the L1 cache, while tiles of sums stay in registers.

use std::array::from_fn;

use fearless_simd::Level;

use super::lanes::{self, Lanes, Work};

/// The maximum lanes of a vector.
const MAX_LANES: usize = 16;
/// The terms of a panel, and the maximum vectors across it.
const TERMS: usize = 256;
const VECTORS: usize = 3;
/// The rows multiplied by one panel before the next. Their part of the left side fits the L2 cache.
const ROWS: usize = 384;

/// Where a row of the left side begins, and where its sums go. Rows may overlap in either.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub from: usize,
    pub to: usize,
}

impl Row {
    /// Rows from these offsets, whose sums are `stride` apart.
    pub fn all(starts: impl Iterator<Item = usize>, stride: usize) -> Vec<Self> {
        starts.enumerate().map(|(index, from)| Self { from, to: index * stride }).collect()
    }
}

/// `sums[row.to + column] += scale * Σ left[row.from + terms[term]] * right[term][column]`
pub(super) struct Product<'a> {
    pub left: &'a [f32],
    pub rows: &'a [Row],
    /// In ascending order.
    pub terms: &'a [u32],
    pub right: &'a [f32],
    pub columns: usize,
    pub scale: f32,
}

/// It has room for the widest vectors, and none of them straddles a cache line.
#[repr(align(64))]
struct Panel([f32; TERMS * VECTORS * MAX_LANES]);

/// A part of a product whose terms fit one panel.
struct Block<'a> {
    product: Product<'a>,
    panel: &'a mut Option<Panel>,
    sums: &'a mut [f32],
}

impl Work for Block<'_> {
    #[inline(always)]
    fn run<S: Lanes>(self, simd: S) {
        self.product.add_block(simd, self.panel, self.sums);
    }
}

impl Product<'_> {
    /// A row's sums do not depend on the other rows, and so not on how threads divide them.
    pub fn add_to(&self, sums: &mut [f32]) {
        self.add_within(None, sums);
    }

    fn add_within(&self, limit: Option<Level>, sums: &mut [f32]) {
        let mut panel = None;
        for rows in self.rows.chunks(ROWS) {
            for (terms, right) in
                self.terms.chunks(TERMS).zip(self.right.chunks(TERMS * self.columns))
            {
                let block = Product { rows, terms, right, ..*self };
                lanes::run(limit, Block { product: block, panel: &mut panel, sums });
            }
        }
    }

    #[inline(always)]
    fn add_block<S: Lanes>(&self, simd: S, panel: &mut Option<Panel>, sums: &mut [f32]) {
        let lanes = S::COUNT;
        let has_32_registers = lanes == 16 || cfg!(target_arch = "aarch64");
        for first in (0..self.columns).step_by(VECTORS * lanes) {
            match ((self.columns - first).div_ceil(lanes), has_32_registers) {
                (1, _) => self.add_panel::<S, 8, 1>(simd, first, panel, sums),
                (2, false) => self.add_panel::<S, 6, 2>(simd, first, panel, sums),
                (2, true) => self.add_panel::<S, 8, 2>(simd, first, panel, sums),
                (_, false) => self.add_panel::<S, 4, VECTORS>(simd, first, panel, sums),
                (_, true) => self.add_panel::<S, 8, VECTORS>(simd, first, panel, sums),
            }
        }
    }

    /// Does the columns from `first` on, in tiles of `DOWN` rows and `ACROSS` vectors.
    #[inline(always)]
    fn add_panel<S: Lanes, const DOWN: usize, const ACROSS: usize>(
        &self,
        simd: S,
        first: usize,
        panel: &mut Option<Panel>,
        sums: &mut [f32],
    ) {
        let (lanes, width) = (S::COUNT, ACROSS * S::COUNT);
        let used = width.min(self.columns - first);
        let panel = if self.columns == width { self.right } else { self.pack(first, width, panel) };
        for rows in self.rows.chunks(DOWN) {
            let tile = self.tile::<S, DOWN, ACROSS>(simd, rows, panel);
            for (row, vectors) in rows.iter().zip(tile) {
                let sums = &mut sums[row.to + first..][..used];
                for (index, vector) in vectors.into_iter().enumerate() {
                    simd.add_to(&mut sums[index * lanes..], vector, self.scale);
                }
            }
        }
    }

    /// Packs `width` columns of the right side, from `first` on, contiguously.
    #[inline(always)]
    fn pack<'p>(&self, first: usize, width: usize, panel: &'p mut Option<Panel>) -> &'p [f32] {
        let Panel(panel) = panel.get_or_insert_with(|| Panel([0.0; _]));
        for (term, packed) in panel.chunks_exact_mut(width).take(self.terms.len()).enumerate() {
            // A copy of fixed length is quicker. What it takes from beyond the row is never stored.
            let right = &self.right[term * self.columns + first..];
            match right.get(..width) {
                Some(right) => packed.copy_from_slice(right),
                None => copy_part(packed, right),
            }
        }
        panel
    }

    #[inline(always)]
    fn tile<S: Lanes, const DOWN: usize, const ACROSS: usize>(
        &self,
        simd: S,
        rows: &[Row],
        panel: &[f32],
    ) -> [[S::Vector; ACROSS]; DOWN] {
        let (lanes, span) = (S::COUNT, self.terms[self.terms.len() - 1] as usize + 1);
        // Slices of one length share one bounds check. A short tile repeats its last row.
        let left: [&[f32]; DOWN] =
            from_fn(|index| &self.left[rows[index.min(rows.len() - 1)].from..][..span]);
        let mut tile = [[simd.splat(0.0); ACROSS]; DOWN];
        for (&term, right) in self.terms.iter().zip(panel.chunks_exact(ACROSS * lanes)) {
            for (sums, left) in tile.iter_mut().zip(left) {
                let left = simd.splat(left[term as usize]);
                for (sum, right) in sums.iter_mut().zip(right.chunks_exact(lanes)) {
                    *sum = simd.mul_add(simd.load(right), left, *sum);
                }
            }
        }
        tile
    }
}

/// A separate function, so that the compiler does not merge it with the copy of fixed length.
#[cold]
#[inline(never)]
fn copy_part(to: &mut [f32], from: &[f32]) {
    to[..from.len()].copy_from_slice(from);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Those that this processor has.
    fn levels() -> Vec<Level> {
        let mut levels = vec![Level::baseline(), Level::new()];
        #[cfg(target_arch = "x86_64")]
        levels.extend(Level::new().as_avx2().map(Level::Avx2));
        levels.dedup_by_key(|level| std::mem::discriminant(level));
        levels
    }

    /// Small whole numbers make every sum exact.
    #[test]
    fn every_instruction_set_gives_the_plain_sums() {
        let values =
            |count: usize| (0..count).map(|at| (at * at % 7) as f32 - 3.0).collect::<Vec<_>>();
        let terms: Vec<u32> = (0..TERMS as u32 + 5).map(|term| 2 * term).collect();
        for (count, columns) in (1..=70).map(|columns| (11, columns)).chain([(ROWS + 1, 9)]) {
            let rows: Vec<Row> = (0..count).map(|at| Row { from: 3 * at, to: 5 * at }).collect();
            let (left, right) =
                (values(3 * count + 2 * terms.len()), values(terms.len() * columns));
            let mut expected = values(5 * (count - 1) + columns);
            for (row, column) in rows.iter().flat_map(|row| (0..columns).map(move |it| (row, it))) {
                for (&term, right) in terms.iter().zip(right.chunks(columns)) {
                    expected[row.to + column] -= left[row.from + term as usize] * right[column];
                }
            }
            let product = Product {
                left: &left,
                rows: &rows,
                terms: &terms,
                right: &right,
                columns,
                scale: -1.0,
            };
            for level in levels().into_iter().map(Some).chain([None]) {
                let mut sums = values(expected.len());
                product.add_within(level, &mut sums);
                assert_eq!(sums, expected, "{columns} columns on {level:?}");
            }
        }
    }
}
