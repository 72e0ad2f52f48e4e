//! Sorts rows by the cell of input space that they lie in.
//!
//! The cells' edges are where straight-sided terms begin and end. Rows of one cell have grades in the
//! same terms, so a vector of them skips the same rules and pieces. Order never changes an answer.

use super::{MAX_LANES, small_integer};
use crate::Program;
use crate::evaluation::lanes::Lanes;
use crate::program::Input;
use crate::program::codes::shape;

/// More cells than this would hold too few rows each. Later inputs then go unsorted.
const MAX_CELLS: usize = 1024;
/// More edges than this on one input cost more to compare than they save.
const MAX_EDGES: usize = 128;

/// The edges along each of the first inputs.
pub(super) struct Cells(Vec<Vec<f32>>);

/// The order of some rows, and the memory that finding it needs.
#[derive(Default)]
pub(super) struct Order {
    /// The indices of the rows.
    pub rows: Vec<u16>,
    cells: Vec<u16>,
    starts: Vec<u16>,
}

impl Cells {
    pub fn new(program: &Program) -> Self {
        let (mut bounds, mut cells) = (program.shapes.iter().enumerate(), 1);
        let is_straight = |index: usize| {
            program.kinds[index / 2] >> (16 * (index % 2)) & 0xffff == shape::TRAPEZOID
        };
        let along = |(input, range): (&u32, &[u32; 2])| {
            let [min, max] = range.map(f32::from_bits);
            let own =
                bounds.by_ref().take(2 * Input::unpack(input).terms).filter(|it| is_straight(it.0));
            let ends = own.flat_map(|(_, words)| [words[0], words[3]].map(f32::from_bits));
            let mut edges: Vec<f32> = ends.filter(|&end| min < end && end < max).collect();
            edges.sort_by(f32::total_cmp);
            edges.dedup();
            let room = MAX_EDGES.min(MAX_CELLS / cells - 1);
            let stride = edges.len().div_ceil(room.max(1)).max(1);
            edges = edges.into_iter().step_by(stride).take(room).collect();
            cells *= edges.len() + 1;
            edges
        };
        Self(program.inputs.iter().zip(program.ranges).map(along).collect())
    }

    /// Orders at most `u16::MAX` rows. Too few to gain by sorting keep their order.
    #[inline(always)]
    pub fn sort<L: Lanes>(&self, lanes: L, rows: &[f32], order: &mut Order) {
        let (inputs, Order { rows: indices, cells, starts }) = (self.0.len(), order);
        let (count, all) = (rows.len() / inputs, self.0.iter().map(|it| it.len() + 1).product());
        if all == 1 || count <= 4 * L::LEN {
            indices.clear();
            return indices.extend(0..count as u16);
        }
        // The rows after the last whole group stay in the first cell.
        cells.clear();
        cells.resize(count, 0);
        let groups = rows.chunks_exact(inputs * L::LEN).zip(cells.chunks_exact_mut(L::LEN));
        for (rows, cells) in groups {
            // With a constant stride, the compiler shuffles whole vectors.
            match inputs {
                1 => self.locate(lanes, rows, 1, cells),
                2 => self.locate(lanes, rows, 2, cells),
                _ => self.locate(lanes, rows, inputs, cells),
            }
        }

        // A counting sort.
        starts.clear();
        starts.resize(all, 0);
        indices.resize(count, 0);
        let (indices, starts) = (&mut indices[..], &mut starts[..]);
        cells.iter().for_each(|&cell| starts[usize::from(cell)] += 1);
        starts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        for (index, &cell) in cells.iter().enumerate() {
            let start = &mut starts[usize::from(cell)];
            indices[usize::from(*start)] = index as u16;
            *start += 1;
        }
    }

    /// Finds the cells of `L::LEN` rows.
    #[inline(always)]
    fn locate<L: Lanes>(&self, lanes: L, rows: &[f32], inputs: usize, cells: &mut [u16]) {
        let (mut cell, mut column) = (lanes.splat(0.0), [0.0; MAX_LANES]);
        let rows = &rows[..inputs * L::LEN];
        for (input, edges) in self.0[..inputs].iter().enumerate() {
            if edges.is_empty() {
                continue;
            }
            for lane in 0..L::LEN {
                column[lane] = rows[lane * inputs + input];
            }
            let x = lanes.load(&column, 0);
            cell = cell * (edges.len() + 1) as f32;
            for &edge in edges {
                cell = lanes.select(lanes.less(lanes.splat(edge), x), cell + 1.0, cell);
            }
        }
        lanes.store(&mut column, 0, cell);
        for (cell, &number) in cells[..L::LEN].iter_mut().zip(&column) {
            *cell = small_integer(number) as u16;
        }
    }
}
