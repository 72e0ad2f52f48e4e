//! The units, and the edges between them. Each end of an edge has its own copy of its age.

use crate::space::{Place, distance_squared};

/// The maximum degree. A unit of a surface has about six. An edge that would exceed it is not made.
pub(crate) const MAX_NEIGHBOURS: usize = 14;
/// A unit is removed once the net has had this many signals for each unit, and it has won none.
const MAX_IDLE: f32 = 100.0;
/// No unit is removed from a net as small as this.
const SMALL_NET: usize = 8;
/// The firing counter falls towards this, and below the second the unit is habituated.
pub(crate) const MIN_FIRING: f32 = 1.0 - 1.0 / 1.3;
pub(crate) const HABITUATED: f32 = 1.05 * MIN_FIRING;

/// Piastra's *patch* is a disk with only regular neighbours, and his *boundary* such a half-disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum State {
    /// It or a neighbour has not habituated yet.
    Unsettled,
    /// Its link lacks edges.
    Connected,
    /// Its link has too many.
    Singular,
    /// Its link is a path.
    HalfDisk,
    /// Its link is a ring.
    Disk,
}

/// `cuda/net.cuh` has the same layout.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub(crate) struct Unit {
    pub place: Place,
    /// The habituation counter. It falls from 1 as it and its neighbours win, and slows its moves.
    pub firing: f32,
    /// The insertion threshold: a signal further off than this makes a new unit.
    pub threshold: f32,
    pub idle: f32,
    pub state: State,
    pub degree: u8,
    pub ages: [u8; MAX_NEIGHBOURS],
    pub neighbours: [u32; MAX_NEIGHBOURS],
}

impl Unit {
    pub fn new(place: Place, threshold: f32) -> Self {
        let (ages, neighbours, state) = ([0; _], [0; _], State::Unsettled);
        Self { place, firing: 1.0, threshold, idle: 0.0, state, degree: 0, ages, neighbours }
    }

    #[inline]
    pub fn neighbours(&self) -> &[u32] {
        &self.neighbours[..self.degree.into()]
    }

    #[inline]
    pub fn is_joined_to(&self, other: u32) -> bool {
        self.neighbours().contains(&other)
    }

    pub fn has_room(&self) -> bool {
        usize::from(self.degree) < MAX_NEIGHBOURS
    }

    /// Adds its end of an edge.
    pub fn attach(&mut self, other: u32) {
        let end = usize::from(self.degree);
        (self.neighbours[end], self.ages[end], self.degree) = (other, 0, self.degree + 1);
    }

    /// Gives each of its ends a new neighbour and age, or drops it. Their order is kept.
    #[inline]
    pub fn revise(&mut self, mut revised: impl FnMut(u32, u8) -> Option<(u32, u8)>) {
        for end in 0..usize::from(std::mem::take(&mut self.degree)) {
            if let Some(kept) = revised(self.neighbours[end], self.ages[end]) {
                let end = usize::from(self.degree);
                ((self.neighbours[end], self.ages[end]), self.degree) = (kept, self.degree + 1);
            }
        }
    }

    /// Drops its end of any edge to `other`.
    pub fn detach(&mut self, other: u32) {
        self.revise(|neighbour, age| (neighbour != other).then_some((neighbour, age)));
    }
}

/// Makes an edge, unless it is there already or an end has no room.
pub(crate) fn connect(units: &mut [Unit], a: u32, b: u32) {
    let [end_a, end_b] = [a, b].map(|end| &units[end as usize]);
    if end_a.has_room() && end_b.has_room() && !end_a.is_joined_to(b) {
        units[a as usize].attach(b);
        units[b as usize].attach(a);
    }
}

/// Each edge once, with its lower end first.
pub(crate) fn edges(units: &[Unit]) -> impl Iterator<Item = [u32; 2]> {
    (0..).zip(units).flat_map(|(low, unit)| {
        unit.neighbours().iter().filter(move |&&high| high > low).map(move |&high| [low, high])
    })
}

/// The mean length of the edges, if there are any.
pub(crate) fn mean_edge(units: &[Unit]) -> Option<f32> {
    let ends = edges(units).map(|edge| edge.map(|end| units[end as usize].place));
    let lengths = ends.map(|[a, b]| distance_squared(a, b).sqrt());
    let (sum, count) = lengths.fold((0.0, 0.0), |(sum, count), it| (sum + it, count + 1.0));
    (sum > 0.0).then(|| sum / count)
}

/// Removes the units that have been idle too long, and counts `signals` more against the rest.
/// That can leave their neighbours' states out of date.
pub(crate) fn drop_idle(units: &mut Vec<Unit>, signals: u64) {
    let mut count = units.len();
    let (more, mut gone) = (signals as f32 / count as f32, Vec::new());
    let mut indices = 0_u32..;
    units.retain_mut(|unit| {
        let (index, stays) = (indices.next(), unit.idle <= MAX_IDLE || count <= SMALL_NET);
        unit.idle += more;
        if !stays {
            count -= 1;
            gone.extend(index);
        }
        stays
    });
    if !gone.is_empty() {
        for unit in units {
            unit.revise(|neighbour, age| {
                let gone_before = gone.binary_search(&neighbour).err()?;
                Some((neighbour - gone_before as u32, age))
            });
        }
    }
}
