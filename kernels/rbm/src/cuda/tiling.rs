//! How the threads of `product.cuh` divide a product, chosen by a cost model.
//!
//! Autotuning would be as good, but the choice decides the order of a sum, and runs must be
//! reproducible.

use crate::Shape;

/// One of the sums of `products.cu`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Sum {
    Up,
    Down,
    Gradient,
}

/// What the choice needs to know of a GPU.
#[derive(Clone, Copy)]
pub(super) struct Chip {
    pub multiprocessors: usize,
    /// The maximum shared memory of a block.
    pub shared_bytes: usize,
}

/// The sizes of a sum.
#[derive(Clone, Copy, Debug)]
pub(super) struct Work {
    pub sum: Sum,
    pub rows: usize,
    pub columns: usize,
    /// On average, if there are several products.
    terms: usize,
    products: usize,
    /// Whether each side can be copied in vectors.
    is_aligned: [bool; 2],
}

impl Work {
    /// For `rows` of a batch, which for the gradient are those of both phases.
    pub fn new(sum: Sum, shape: &Shape, rows: usize) -> Self {
        let [by_channel, by_filter] =
            [shape.channels, shape.filters].map(|it| it.is_multiple_of(4));
        let (places, is_aligned) = (rows * shape.positions(), [by_channel, by_filter]);
        let (patch, columns, products) = (shape.patch(), shape.filters, 1);
        match sum {
            Sum::Up => Self { sum, rows: places, columns, terms: patch, products, is_aligned },
            Sum::Gradient => {
                Self { sum, rows: patch + 1, columns, terms: places, products, is_aligned }
            }
            Sum::Down => Self {
                sum,
                rows: rows * shape.hidden_width(),
                columns: shape.run(),
                terms: (shape.hidden_height() * shape.filter_height * shape.filters)
                    .div_ceil(shape.height),
                // This is CUDA's limit on a grid's height, so a block may have several.
                products: shape.height.min(u16::MAX.into()),
                is_aligned: [by_filter; 2],
            },
        }
    }
}

/// `product.cuh` says what these are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Tiling {
    pub each: [usize; 2],
    pub seats: [usize; 2],
    pub teams: usize,
    pub depth: usize,
    pub stages: usize,
    /// The split-K factor: the slices of the gradient's terms, each with blocks of its own.
    pub slices: usize,
}

impl Tiling {
    pub fn choose(work: &Work, chip: Chip) -> Self {
        let timed = Self::candidates(work, chip).into_iter().map(|it| (it.cycles(work, chip), it));
        timed.min_by(|a, b| a.0.total_cmp(&b.0)).expect("the smallest tiles fit any GPU").1
    }

    pub fn candidates(work: &Work, chip: Chip) -> Vec<Self> {
        let mut all = Vec::new();
        for each in [[4, 4], [8, 4], [4, 8], [8, 8], [4, 12], [8, 12], [16, 4], [4, 20]] {
            for seats in pairs(&[2, 4, 8, 16, 32], &[1, 2, 3, 4, 5, 6, 8, 10, 12, 16]) {
                for [teams, depth] in pairs(&[1, 2, 3, 4, 8, 16, 32, 64], &[4, 8, 16, 20]) {
                    let whole = Self { each, seats, teams, depth, stages: 3, slices: 1 };
                    let [registers, threads] = [whole.registers(), whole.threads()];
                    if !(64..=512).contains(&threads)
                        || registers * threads.next_multiple_of(128) > 1 << 16
                        || whole.shared_bytes(work.sum) > chip.shared_bytes
                    {
                        continue;
                    }
                    all.push(whole);
                    if work.sum == Sum::Gradient {
                        let filling = |blocks| blocks * chip.multiprocessors / whole.tiles(work);
                        let slices =
                            [1, 2, 3].map(filling).into_iter().filter(|&slices| slices > 1);
                        all.extend(slices.map(|slices| Self { slices, ..whole }));
                    }
                }
            }
        }
        all
    }

    fn tile(&self) -> [usize; 2] {
        [0, 1].map(|side| self.each[side] * self.seats[side])
    }

    fn tiles(&self, work: &Work) -> usize {
        work.rows.div_ceil(self.tile()[0]) * work.columns.div_ceil(self.tile()[1])
    }

    pub fn grid(&self, work: &Work) -> [usize; 2] {
        [self.tiles(work), work.products * self.slices]
    }

    pub fn threads(&self) -> usize {
        self.teams * self.seats[0] * self.seats[1]
    }

    /// Roughly, for a thread: its sums, four terms of each side, and addresses.
    fn registers(&self) -> usize {
        self.each[0] * self.each[1] + 4 * (self.each[0] + self.each[1]) + 32
    }

    /// The stages, whose memory the teams' sums reuse afterwards.
    pub fn shared_bytes(&self, sum: Sum) -> usize {
        let ([rows, columns], terms) = (self.tile(), self.teams * self.depth);
        let stage = match sum {
            Sum::Up => rows * (terms | 4) + columns * terms,
            Sum::Down => (rows + columns) * (terms | 4),
            Sum::Gradient => (rows + columns) * terms,
        };
        4 * (self.stages * stage).max(self.teams * rows * columns)
    }

    /// How long the busiest multiprocessor takes. A stage is bound by the issue of instructions, by
    /// shared memory, or by loads; a block and a second launch each have a fixed cost.
    pub fn cycles(&self, work: &Work, chip: Chip) -> f64 {
        let [tiles, products] = self.grid(work);
        let blocks = (tiles * products).div_ceil(chip.multiprocessors);
        let room = (chip.shared_bytes / self.shared_bytes(work.sum))
            .min((1 << 16) / (self.registers() * self.threads().next_multiple_of(32)));
        let (together, warps) = (room.min(blocks), self.threads().div_ceil(32));
        let stages = work.terms.div_ceil(self.slices).div_ceil(self.teams * self.depth) as f64;
        let [rows, columns] = self.tile().map(|it| it as f64);
        let [down, across] = self.each.map(|it| it as f64);
        let (terms, depth) = ((self.teams * self.depth) as f64, self.depth as f64);
        let copies =
            |items: f64, side: usize| items * terms / if work.is_aligned[side] { 4.0 } else { 1.0 };
        let copies = (copies(rows, 0) + copies(columns, 1)) / self.threads() as f64;
        let issue = depth * (down * across + (down + across) / 4.0) + 10.0 * copies + 30.0;
        let ending = down * across * (2.0 + 25.0 / self.teams as f64) + 100.0;
        let busiest = (together * warps).div_ceil(4) as f64;
        let shared =
            depth * (down + across) / 4.0 * 2.5 * warps as f64 + (rows + columns) * terms / 32.0;
        let loads = (rows + columns) * terms / 10.0;
        let stage = (issue * (busiest + 0.4)).max(shared.max(loads) * together as f64);
        let round = stages * stage + ending * (busiest + 0.4);
        let sliced = if self.slices > 1 {
            3000.0 + (self.slices * work.rows * work.columns) as f64 / 500.0
        } else {
            0.0
        };
        let rounds = round * blocks as f64 / together as f64;
        // On an H100, each of these cost about 8% more than the rest of the model says.
        let flaws = [self.teams == 1, together * warps < 12, !warps.is_multiple_of(4)];
        let penalty = 1.08_f64.powi(flaws.into_iter().map(i32::from).sum());
        penalty * (rounds + 1500.0 * blocks.div_ceil(together) as f64 + sliced)
    }

    pub fn prelude(&self, sum: Sum) -> String {
        let Self {
            each: [each_down, each_across],
            seats: [down, across],
            teams,
            depth,
            stages,
            ..
        } = self;
        let name = match sum {
            Sum::Up => "UP",
            Sum::Down => "DOWN_RUNS",
            Sum::Gradient => "GRADIENT",
        };
        format!(
            "#define {name}\nconstexpr unsigned EACH_DOWN = {each_down}, \
             EACH_ACROSS = {each_across}, DOWN = {down}, ACROSS = {across}, TEAMS = {teams}, \
             DEPTH = {depth}, STAGES = {stages};\n\
             constexpr bool IS_SLICED = {};\n",
            self.slices > 1
        )
    }
}

fn pairs<'a>(firsts: &'a [usize], seconds: &'a [usize]) -> impl Iterator<Item = [usize; 2]> + 'a {
    firsts.iter().flat_map(|&first| seconds.iter().map(move |&second| [first, second]))
}
