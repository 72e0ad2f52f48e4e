//! The rounds on the processor, for every form. A round's work is in proportion to its signals.

mod index;
mod nearest;
mod sparse_set;

use std::marker::PhantomData;
use std::time::Instant;

use rayon::prelude::*;
use sidestep_device::DeviceError;

pub(crate) use self::index::Index;
pub(crate) use self::nearest::{Finder, Scan};
use self::sparse_set::SparseSet;
use crate::engine::{Effort, Engine, Stretch, TIMED_EVERY};
use crate::net::{HABITUATED, State, Unit};
use crate::rules::{Rules, Win};
use crate::space::Place;

/// Fewer signals than this are not worth another thread.
const SIGNALS_PER_TASK: usize = 1024;

pub(crate) struct Cpu<F> {
    /// The reference uses one thread, and in each round visits every unit.
    is_reference: bool,
    finder: PhantomData<F>,
}

impl<F> Cpu<F> {
    pub fn new(is_reference: bool) -> Box<Self> {
        Box::new(Self { is_reference, finder: PhantomData })
    }

    fn each<T: Send>(&self, items: &mut [T], work: impl Fn((usize, &mut T)) + Send + Sync) {
        if self.is_reference || items.len() <= SIGNALS_PER_TASK {
            items.iter_mut().enumerate().for_each(work);
        } else {
            items.par_iter_mut().with_min_len(SIGNALS_PER_TASK / 2).enumerate().for_each(work);
        }
    }
}

impl<F: Finder> Engine for Cpu<F> {
    fn run(&mut self, units: &mut Vec<Unit>, stretch: &Stretch) -> Result<Effort, DeviceError> {
        let mut update = Update::<F>::new(units, stretch, self.is_reference);
        let (mut effort, mut found) =
            (Effort::default(), vec![([0.0; 3], [0; 3]); stretch.width as usize]);
        for round in 1..=stretch.rounds {
            let now = || (round % TIMED_EVERY == 0).then(Instant::now);
            let (first, began) = (stretch.first + effort.signals, now());
            self.each(&mut found, |(at, (signal, _))| {
                *signal = stretch.signals.draw(first + at as u64)
            });
            let drawn = now();
            self.each(&mut found, |(_, (signal, nearest))| {
                *nearest = update.finder.nearest(*signal)
            });
            if let Some((began, drawn)) = began.zip(drawn) {
                effort.finding += drawn.elapsed() * TIMED_EVERY;
                effort.sampling += (drawn - began) * TIMED_EVERY;
            }
            update.apply(&found);
            effort.rounds += 1;
            effort.signals += found.len() as u64;
            effort.discarded += (found.len() - update.wins.len()) as u64;
            if update.unsuited == 0 {
                break;
            }
        }
        Ok(effort)
    }
}

/// The phases of `rules`, and the state that they share.
struct Update<'a, F> {
    units: &'a mut Vec<Unit>,
    stretch: &'a Stretch<'a>,
    visits_all: bool,
    finder: F,
    /// This round's wins, and the winner of each.
    wins: Vec<Win>,
    winners: SparseSet,
    claimed: SparseSet,
    /// The units that a win may move or age, and those whose state may have changed.
    touched: SparseSet,
    stale: SparseSet,
    /// How many units' states do not suit the shape.
    unsuited: usize,
}

impl<'a, F: Finder> Update<'a, F> {
    fn new(units: &'a mut Vec<Unit>, stretch: &'a Stretch, visits_all: bool) -> Self {
        let unsuited = units.iter().filter(|unit| !unit.state.suits(stretch.rules.shape)).count();
        let [winners, claimed, touched, stale] = [(); _].map(|()| SparseSet::new(stretch.room));
        let (finder, wins) = (F::new(units), Vec::new());
        Self {
            units,
            stretch,
            visits_all,
            finder,
            wins,
            winners,
            claimed,
            touched,
            stale,
            unsuited,
        }
    }

    fn apply(&mut self, found: &[(Place, [u32; 3])]) {
        self.plan(found);
        self.rewire();
        self.adapt();
        self.restate();
    }

    fn plan(&mut self, found: &[(Place, [u32; 3])]) {
        self.wins.clear();
        self.winners.clear();
        let firsts = found.iter().filter(|(_, nearest)| self.winners.insert(nearest[0]));
        let rules = &self.stretch.rules;
        self.wins.extend(firsts.map(|&(signal, nearest)| rules.plan(self.units, signal, nearest)));
    }

    fn rewire(&mut self) {
        self.claimed.clear();
        for win in self.wins.iter().filter(|win| win.rewires()) {
            // A win that loses one unit still keeps the others from later signals, as on a GPU.
            if win.nearest.map(|unit| self.claimed.insert(unit)) != [true; 3] {
                continue;
            }
            if !win.splits {
                Rules::join(self.units, win);
            } else if self.units.len() < self.stretch.room {
                self.stretch.rules.split(self.units, win);
                self.finder
                    .put(self.units.len() as u32 - 1, self.units[self.units.len() - 1].place);
                self.unsuited += 1;
            }
            for unit in win.nearest {
                self.stale.insert_around(unit, self.units);
            }
        }
    }

    fn adapt(&mut self) {
        if self.visits_all || self.wins.len() * 8 > self.units.len() {
            (0..self.units.len() as u32).for_each(|index| self.adapt_unit(index));
            return;
        }
        for &winner in self.winners.members() {
            self.touched.insert_around(winner, self.units);
        }
        while let Some(index) = self.touched.pop() {
            self.adapt_unit(index);
        }
    }

    #[inline]
    fn adapt_unit(&mut self, index: u32) {
        let unit = &mut self.units[index as usize];
        let (place, degree, was_new) = (unit.place, unit.degree, unit.firing >= HABITUATED);
        let win_of = |index| self.winners.position(index).map(|at| &self.wins[at]);
        self.stretch.rules.adapt(index, unit, win_of);
        if unit.place != place {
            self.finder.put(index, unit.place);
        }
        if unit.degree != degree || (was_new && unit.firing < HABITUATED) {
            self.stale.insert_around(index, self.units);
        }
    }

    fn restate(&mut self) {
        if self.visits_all {
            (0..self.units.len() as u32).for_each(|index| _ = self.stale.insert(index));
        }
        let shape = self.stretch.rules.shape;
        while let Some(index) = self.stale.pop() {
            let state = State::of(&self.units[index as usize], self.units, shape);
            let old = std::mem::replace(&mut self.units[index as usize].state, state);
            self.unsuited += usize::from(!state.suits(shape));
            self.unsuited -= usize::from(!old.suits(shape));
        }
    }
}
