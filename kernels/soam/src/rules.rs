//! What a round of signals does to the net. `cuda/rules.cuh` is the twin.
//!
//! Only the first signal that a unit wins in a round counts. Then come four phases, and the order
//! within each makes no difference:
//!
//! 1. Each winner makes a [`Win`] from the net as it stood. If that changes edges, it claims the
//!    signal's three nearest units, and the earliest signal gets each.
//! 2. A win that got all three rewires them. The others' changes wait for a later signal.
//! 3. Each unit adapts to its own win and its neighbours', and writes only to itself.
//! 4. States are brought up to date.

use crate::Shape;
use crate::net::{HABITUATED, MIN_FIRING, State, Unit, connect};
use crate::repair::{is_across_an_edge, notch};
use crate::space::{Place, distance_squared, towards};

/// The rates at which the firing counter falls. A winner is habituated after nine wins.
pub(crate) const WINNER_HABITUATION: f32 = 1.3 / 3.33;
pub(crate) const NEIGHBOUR_HABITUATION: f32 = 1.3 / 14.33;
/// How far units move towards a signal, before they habituate.
pub(crate) const WINNER_PULL: f32 = 0.5;
pub(crate) const STABLE_PULL: f32 = 0.01;
pub(crate) const NEIGHBOUR_PULL: f32 = 0.005;
/// How quickly a threshold falls where the net is too coarse, and recovers at a disk.
pub(crate) const REFINING: f32 = 1.0 / 64.8;
pub(crate) const RECOVERING: f32 = 1.0 / 194.4;
pub(crate) const MAX_EDGE_AGE: u8 = 20;

/// What differs from one run to another.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rules {
    pub shape: Shape,
    /// The ends of the threshold's range.
    pub coarsest: f32,
    pub finest: f32,
}

/// A signal, and what it will do.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Win {
    pub signal: Place,
    /// The winner, the second and the third; or the winner and the ends of its notch.
    pub nearest: [u32; 3],
    /// Whether the first two have no edge yet.
    pub joins: bool,
    /// Whether the third has an edge to just one of them, and should have two.
    pub closes: bool,
    /// Whether a new unit comes between the first two.
    pub splits: bool,
    /// Whether the winner's edges grow older.
    pub ages: bool,
    /// Whether the winner hardly moves, and its neighbours stay.
    pub is_stable: bool,
    /// Whether the net is too coarse round the winner.
    pub refines: bool,
}

impl Win {
    #[inline]
    pub fn rewires(&self) -> bool {
        self.joins || self.closes || self.splits
    }
}

impl Rules {
    #[inline]
    pub fn plan(&self, units: &[Unit], signal: Place, nearest: [u32; 3]) -> Win {
        let three @ [winner, second, third] = nearest.map(|index| &units[index as usize]);
        let lacks_faces = |unit: &Unit| matches!(unit.state, State::Connected | State::HalfDisk);
        let around = || winner.neighbours().iter().map(|&index| units[index as usize].state);
        let is_far = distance_squared(signal, winner.place) > winner.threshold * winner.threshold;
        let splits = is_far && winner.firing < HABITUATED && winner.has_room() && second.has_room();
        let is_surrounded = around().all(State::is_regular);
        let is_stable = is_surrounded && winner.state.suits(self.shape);
        let would_cross = || is_stable && is_across_an_edge(units, winner, second);
        let win = Win {
            signal,
            nearest,
            joins: !winner.is_joined_to(nearest[1]) && !would_cross(),
            closes: !self.shape.is_curve()
                && three.into_iter().all(lacks_faces)
                && third.is_joined_to(nearest[0]) != third.is_joined_to(nearest[1]),
            splits,
            ages: !winner.state.is_regular(),
            is_stable,
            refines: match winner.state {
                State::Singular | State::Connected => true,
                // A thin limb can be taken for a ribbon, which is all rim.
                State::HalfDisk => !self.shape.is_open() && !around().any(|it| it == State::Disk),
                State::Unsettled | State::Disk => false,
            },
        };
        if is_surrounded
            && !win.rewires()
            && let Some([left, right]) = notch(units, winner)
        {
            return Win { nearest: [nearest[0], left, right], closes: true, ..win };
        }
        win
    }

    /// Makes the edges of a win that does not split.
    pub fn join(units: &mut [Unit], win: &Win) {
        let [winner, second, third] = win.nearest;
        connect(units, winner, second);
        if win.closes {
            connect(units, winner, third);
            connect(units, second, third);
        }
    }

    /// Puts a new unit between the first two of `win`.
    pub fn split(&self, units: &mut Vec<Unit>, win: &Win) {
        let ([winner, second, _], index) = (win.nearest, units.len() as u32);
        let place = towards(units[winner as usize].place, win.signal, 0.5);
        let mut new = Unit::new(place, self.coarsest);
        for (end, other) in [(winner, second), (second, winner)] {
            units[end as usize].detach(other);
            units[end as usize].attach(index);
            new.attach(end);
        }
        units.push(new);
    }

    /// Changes unit `index` by this round's wins, which `win_of` gives for each unit.
    #[inline]
    pub fn adapt<'a>(&self, index: u32, unit: &mut Unit, win_of: impl Fn(u32) -> Option<&'a Win>) {
        let own = win_of(index);
        let (mut place, mut firing) = (unit.place, unit.firing);
        if let Some(win) = own {
            unit.idle = 0.0;
            unit.threshold += match unit.state {
                _ if win.refines => REFINING * (self.finest - unit.threshold),
                State::Disk => RECOVERING * (self.coarsest - unit.threshold),
                _ => 0.0,
            };
            firing += WINNER_HABITUATION * (MIN_FIRING - firing);
            let pull = if win.is_stable { STABLE_PULL } else { WINNER_PULL };
            place = towards(place, win.signal, pull * firing);
        }
        unit.revise(|neighbour, mut age| {
            let theirs = win_of(neighbour);
            if let Some(win) = theirs {
                firing += NEIGHBOUR_HABITUATION * (MIN_FIRING - firing);
                if !win.is_stable {
                    place = towards(place, win.signal, NEIGHBOUR_PULL * firing);
                }
            }
            let renews = |win: Option<&Win>, end| win.is_some_and(|win| win.nearest[1] == end);
            let ageing = |win: Option<&Win>| u8::from(win.is_some_and(|win| win.ages));
            if renews(own, neighbour) || renews(theirs, index) {
                age = 0;
            }
            age += ageing(own) + ageing(theirs);
            (age <= MAX_EDGE_AGE).then_some((neighbour, age))
        });
        (unit.place, unit.firing) = (place, firing);
    }
}
