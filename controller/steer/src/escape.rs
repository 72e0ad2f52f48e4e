//! Finds the way out of a dead end, in 8 KiB and a bounded time on each tick.
//!
//! The sectors go into a [coarse map](crate::escape_map). While the straight line to the goal is clear there,
//! that is all. Otherwise a [search](crate::escape_search) finds a route, again and again as the map fills, and
//! the [`Detour`] leads to the furthest place on it that can be driven straight to. The policy then has the goal
//! pull that way, and the rules still do the avoiding.

use sidestep_types::{Detour, Footprint, Frame, Point, Pose, Range, Robot, Senses, Sensor};

use crate::bindings::Turning;
use crate::escape_map::{BLOCKED, EscapeMap, NEAR, cell_at, middle};
use crate::escape_search::{Progress, Search};
use crate::tracker::TRACKED_M;
use crate::turn_round::END_RAD;
use crate::weave::Weave;
use crate::{Controls, Policy, Situation};

/// The side of a cell, in turning radii. Any coarser, and gaps that the robot can pass look closed.
const CELL_RADII: f32 = 0.6;
/// A robot that scrolls the map this often, and gains nothing on its goal, is pacing a dead end that the map cannot
/// hold. It begins again with cells that are so many times as large, or with the first after so many such maps.
pub(crate) const MAX_SCROLLS: u32 = 16;
pub(crate) const COARSENING: f32 = 1.25;
pub(crate) const MAX_COARSENINGS: u32 = 2;
/// Obstacles are mapped within a gap of this many cells. An echo's arc closes doors that are far away, so a
/// robot with sonars maps less far.
const REACH_CELLS: f32 = 14.0;
const SONAR_REACH_CELLS: f32 = 8.0;
/// Its map is still often wrong. So once it stops gaining on the goal, it goes without a route and with one in
/// turn, each for this many times as long as it takes to be stuck.
const SPELL_TIMEOUTS: u32 = 8;
/// A robot with bumpers or cliff sensors has touched what is this near. Its map shows only the place of the touch, so a
/// route would graze the rest with the robot's side. It goes without one for a spell.
pub(crate) const TOUCH_M: f32 = 0.01;
/// How many of a route's first cells are kept.
pub(crate) const ROUTE: usize = 48;
/// The detour leads to a cell that is this many further along the route than the robot, at least and at most.
pub(crate) const MIN_LEAD: usize = 3;
pub(crate) const MAX_LEAD: usize = 9;
/// A line from the robot is not checked for this many cells, since it is already there.
pub(crate) const OWN_CELLS: f32 = 1.5;
/// A search begins no sooner than this after the last began, unless the route is blocked.
pub(crate) const SEARCH_EVERY_MS: u32 = 200;
/// With a blocked route, the robot waits for a search that has taken longer than this.
pub(crate) const QUICK_SEARCH_MS: u32 = 150;
/// A goal that moves by more cells than this is a new one.
pub(crate) const NEW_GOAL_CELLS: f32 = 4.0;
/// It remembers so many places on which the robot got stuck.
pub(crate) const SNAGS: usize = 8;
/// An update is put off for at most this many ticks in a row.
pub(crate) const MAX_BUSY_TICKS: u8 = 4;

/// The sizes of one robot's escape.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Mapping {
    /// The side of a cell of the first map.
    cell_m: f32,
    /// The largest gap that is mapped. It is 0 for a robot that takes no detours.
    reach_m: f32,
    /// How long each spell with a route or without lasts, or 0 if it has no sonars.
    spell_ms: u32,
    /// How long it goes without a route after a touch, or 0 if it cannot feel one.
    pause_ms: u32,
}

impl Mapping {
    /// Those for `robot`. One that has to weave takes no detours, since they lead along walls that it cannot hear.
    pub fn of(robot: &Robot) -> Self {
        let cell_m = CELL_RADII * robot.footprint.turning_radius();
        let spell_ms = Policy::new(robot).timeout_ms.saturating_mul(SPELL_TIMEOUTS);
        let can_feel =
            robot.sensors().any(|it| matches!(it, Sensor::Bumpers(_) | Sensor::Cliffs(_)));
        let pause_ms = if can_feel { spell_ms } else { 0 };
        let (cells, spell_ms) = match robot.sensors().any(|it| matches!(it, Sensor::Sonars(_))) {
            _ if !Weave::of(robot).is_flat() => (0.0, 0),
            true => (SONAR_REACH_CELLS, spell_ms),
            false => (REACH_CELLS, 0),
        };
        Self { cell_m, reach_m: cells * cell_m, spell_ms, pause_ms }
    }

    /// Whether there are detours under these `controls`. Rules that set the turn themselves, or that never back
    /// off, take none.
    pub fn takes_detours(self, controls: &Controls) -> bool {
        self.reach_m > 0.0 && controls.backs_off && controls.turning == Turning::Deviation
    }

    /// The largest gap that can affect a detour under these `controls`.
    pub fn horizon_m(self, controls: &Controls) -> f32 {
        if self.takes_detours(controls) { self.reach_m.max(TRACKED_M) } else { 0.0 }
    }
}

/// A [`Detour`] in the odometry frame, so that it lasts while the robot moves.
#[derive(Clone, Copy, Debug)]
struct Lead {
    place: Point,
    must_wait: bool,
    is_cramped: bool,
}

/// A pilot's map and route. On each tick give its [detour](Self::detour) to the [`Policy`], and once that has
/// steered, [update](Self::update) it.
#[derive(Clone, Debug)]
pub struct Escape {
    mapping: Mapping,
    footprint: Footprint,
    radius_m: f32,
    /// The goal of the last update, unless it has rested since.
    goal: Option<Point>,
    lead: Option<Lead>,
    /// How many ticks in a row have had no time for an update.
    busy_ticks: u8,
    /// When it last touched something, until the pause after that is over.
    touched_ms: Option<u32>,
    map: EscapeMap,
    coarsenings: u32,
    /// Which rows of the map this update may erase in.
    parity: usize,
    /// The least distance to the goal, in steps of a turning radius, when that was reached, and how often the map
    /// has scrolled since.
    nearest_m: f32,
    nearest_ms: u32,
    scrolls: u32,
    /// Places that are marked whatever the sectors say, and how many there have been.
    snags: [Point; SNAGS],
    snagged: usize,
    search: Search,
    is_searching: bool,
    /// When the last search began.
    search_ms: u32,
    /// The cell that it has found, until the next update traces the route there.
    found: Option<usize>,
    /// The first `length` places of the route, of which the robot is nearest to the one at `passed`.
    route: [Point; ROUTE],
    length: usize,
    passed: usize,
}

impl Escape {
    /// One that gives no detour until it is [reset](Self::reset). A board keeps this in a static.
    pub const BLANK: Self = Self {
        mapping: Mapping { cell_m: 0.0, reach_m: 0.0, spell_ms: 0, pause_ms: 0 },
        footprint: Footprint::Disc { radius_m: 0.0 },
        radius_m: 0.0,
        goal: None,
        lead: None,
        busy_ticks: 0,
        touched_ms: None,
        map: EscapeMap::BLANK,
        coarsenings: 0,
        parity: 0,
        nearest_m: 0.0,
        nearest_ms: 0,
        scrolls: 0,
        snags: [Point::new(0.0, 0.0); _],
        snagged: 0,
        search: Search::BLANK,
        is_searching: false,
        search_ms: 0,
        found: None,
        route: [Point::new(0.0, 0.0); _],
        length: 0,
        passed: 0,
    };

    /// That of a `robot` that has seen nothing.
    pub fn new(robot: &Robot) -> Self {
        let mut escape = Self::BLANK;
        escape.reset(robot);
        escape
    }

    /// Makes it so, in place.
    pub fn reset(&mut self, robot: &Robot) {
        (self.mapping, self.footprint) = (Mapping::of(robot), robot.footprint);
        self.radius_m = robot.footprint.turning_radius();
        self.rest();
    }

    /// Forgets the map. Call this on ticks when the robot is not on its way to a goal.
    pub fn rest(&mut self) {
        (self.goal, self.lead, self.busy_ticks, self.touched_ms) = (None, None, 0, None);
    }

    /// The detour for a robot that is now at `pose`. There is none if the way is clear, or if no route is known.
    pub fn detour(&self, pose: Pose) -> Option<Detour> {
        let Lead { place, must_wait, is_cramped } = self.lead?;
        let steps = (pose.frame().to_inner(place).bearing() * (1.0 / Detour::STEP_RAD)) as i8;
        Some(match (must_wait, is_cramped) {
            (true, _) => Detour::Wait,
            (_, true) => Detour::Cramped(steps),
            _ => Detour::Head(steps),
        })
    }

    /// Whether the next update will not be put off, so that the rest of the tick should hurry.
    pub fn needs_time(&self) -> bool {
        self.busy_ticks >= MAX_BUSY_TICKS
    }

    /// Maps what this tick's `senses` show, and works on the route. That is put off if the tick `is_busy`.
    #[inline(never)]
    pub fn update(
        &mut self,
        (policy, controls): (&mut Policy, &Controls),
        (senses, situation): (Senses, &Situation),
        is_busy: bool,
    ) {
        let Some(goal) = situation.goal.filter(|_| self.mapping.takes_detours(controls)) else {
            return self.rest();
        };
        self.feel(senses, situation.time_ms);
        if is_busy && !self.needs_time() {
            self.busy_ticks += 1;
            return;
        }
        self.busy_ticks = 0;
        let (body, time_ms) = (situation.pose.frame(), situation.time_ms);
        self.aim(body.origin, goal, time_ms);
        let has_scrolled = self.follow(body.origin, time_ms);
        if let Some(place) = policy.take_snag() {
            self.snags[self.snagged % SNAGS] = place;
            self.snagged += 1;
        }
        self.observe(body, senses);
        self.lead = self.plan(situation, goal, has_scrolled);
    }

    /// Begins or ends the pause that follows a touch.
    fn feel(&mut self, senses: Senses, time_ms: u32) {
        let is_touching = |range| matches!(range, Range::TooClose | Range::Distance(..TOUCH_M));
        if self.mapping.pause_ms > 0 && senses.sectors.iter().any(|it| is_touching(it.range)) {
            (self.touched_ms, self.lead) = (Some(time_ms), None);
        }
        self.touched_ms.take_if(|then_ms| time_ms.wrapping_sub(*then_ms) >= self.mapping.pause_ms);
    }

    /// Notes how near to `goal` a robot at `place` has come. After a rest it begins a map that lies between them.
    fn aim(&mut self, place: Point, goal: Point, time_ms: u32) {
        let last = self.goal.replace(goal);
        if last.is_none() {
            self.map.reset(self.mapping.cell_m, (place + goal) * 0.5);
            (self.coarsenings, self.parity, self.snagged) = (0, 0, 0);
        }
        if last.is_none_or(|last| (goal - last).norm() > NEW_GOAL_CELLS * self.mapping.cell_m) {
            self.forget_route(time_ms);
            self.nearest_m = f32::INFINITY;
        }
        let distance_m = (goal - place).norm();
        if distance_m < self.nearest_m - self.radius_m {
            (self.nearest_m, self.nearest_ms, self.scrolls) = (distance_m, time_ms, 0);
        }
    }

    fn forget_route(&mut self, time_ms: u32) {
        (self.is_searching, self.found, self.length, self.passed) = (false, None, 0, 0);
        self.search_ms = time_ms.wrapping_sub(SEARCH_EVERY_MS);
    }

    /// Keeps the map round `place`, and returns whether it scrolled. It waits for a search to end, if it can.
    fn follow(&mut self, place: Point, time_ms: u32) -> bool {
        if self.is_searching && cell_at(self.map.spot(place)).is_some() || !self.map.follow(place) {
            return false;
        }
        (self.is_searching, self.found, self.scrolls) = (false, None, self.scrolls + 1);
        if self.scrolls >= MAX_SCROLLS {
            (self.coarsenings, self.scrolls) = ((self.coarsenings + 1) % (MAX_COARSENINGS + 1), 0);
            let is_first = self.coarsenings == 0;
            let cell_m = if is_first { self.mapping.cell_m } else { COARSENING * self.map.cell_m };
            self.map.reset(cell_m, place);
            self.forget_route(time_ms);
        }
        true
    }

    fn observe(&mut self, body: Frame, senses: Senses) {
        self.parity ^= 1;
        let outline = (&self.footprint, self.radius_m);
        self.map.observe(outline, body, senses, (self.mapping.reach_m, self.parity));
        self.mark_snags(true);
        self.map.set(self.map.spot(body.origin), false);
    }

    /// Works on the route. Scrolling, tracing a route and searching are slow, so a tick does one of them.
    fn plan(&mut self, situation: &Situation, goal: Point, has_scrolled: bool) -> Option<Lead> {
        let (place, time_ms) = (situation.pose.position(), situation.time_ms);
        let [here, target] = [place, goal].map(|place| self.map.spot(place));
        let spell = time_ms.wrapping_sub(self.nearest_ms).checked_div(self.mapping.spell_ms);
        if self.touched_ms.is_some() || spell.is_some_and(|it| it.is_multiple_of(2)) {
            self.forget_route(time_ms);
            return None;
        }
        let is_cramped = self.map.toll_at(here) > 0;
        if self.map.is_open([here, target], 1.0, 0) {
            self.forget_route(time_ms);
            // A detour lasts until the robot faces its goal. Otherwise one that has backed clear of an obstacle
            // could drive up to it again, over and over.
            self.lead
                .filter(|_| situation.pose.frame().to_inner(goal).bearing().abs() >= END_RAD)?;
            return Some(Lead { place: goal, must_wait: false, is_cramped });
        }
        let has_traced = self.found.take().map(|end| self.trace(end)).is_some();
        let is_blocked = self.follow_route(place);
        let is_due = is_blocked || time_ms.wrapping_sub(self.search_ms) >= SEARCH_EVERY_MS;
        if is_due && !(self.is_searching || has_traced || has_scrolled) {
            self.search.begin((cell_at(here)?, here), target, situation.within_m / self.map.cell_m);
            (self.is_searching, self.search_ms) = (true, time_ms);
        }
        if self.is_searching {
            self.advance();
        }
        let is_slow = self.is_searching && time_ms.wrapping_sub(self.search_ms) > QUICK_SEARCH_MS;
        let must_wait = is_blocked && is_slow;
        Some(Lead { place: self.place_to_head_for(here)?, must_wait, is_cramped })
    }

    fn mark_snags(&mut self, is_marked: bool) {
        for &snag in &self.snags[..self.snagged.min(SNAGS)] {
            self.map.set(self.map.spot(snag), is_marked);
        }
    }

    fn advance(&mut self) {
        match self.search.advance(&self.map) {
            Progress::Searching => {}
            Progress::Found(end) => self.found = Some(end),
            // The robot got in, so some mark is wrong. The snags are the likeliest.
            Progress::Failed => {
                match self.snagged {
                    0 => self.map.erase(),
                    _ => self.mark_snags(false),
                }
                (self.snagged, self.is_searching, self.length) = (0, false, 0);
            }
        }
    }

    /// Replaces the route with the one that leads to the cell `end`.
    fn trace(&mut self, end: usize) {
        // The cells come from the end, so a ring is left with the first.
        let (mut ring, mut count, mut next) = ([0; ROUTE], 0, Some(end));
        while let Some(cell) = next {
            (ring[count % ROUTE], next) = (cell, self.search.before(cell));
            count += 1;
        }
        (self.is_searching, self.length, self.passed) = (false, count.min(ROUTE), 0);
        for index in 0..self.length {
            self.route[index] = self.map.place(middle(ring[(count - 1 - index) % ROUTE]));
        }
    }

    /// Notes how far along the route a robot at `place` is. Returns whether the next stretch is blocked.
    fn follow_route(&mut self, place: Point) -> bool {
        let mut least = f32::MAX;
        for index in 0..self.length {
            let offset = self.route[index] - place;
            if offset.dot(offset) < least {
                (least, self.passed) = (offset.dot(offset), index);
            }
        }
        let mut ahead = self.passed + 1..self.length.min(self.passed + MAX_LEAD + 1);
        ahead.any(|index| self.map.toll_at(self.map.spot(self.route[index])) >= BLOCKED)
    }

    /// The place on the route to head for from the spot `here`, unless the robot is at its end.
    fn place_to_head_for(&self, here: Point) -> Option<Point> {
        let last = self.length.checked_sub(1).filter(|&last| last > self.passed)?;
        let mut lead = last.min(self.passed + MIN_LEAD);
        while lead < last.min(self.passed + MAX_LEAD)
            && self.map.is_open([here, self.map.spot(self.route[lead + 1])], OWN_CELLS, NEAR)
        {
            lead += 1;
        }
        Some(self.route[lead])
    }
}

#[cfg(test)]
mod tests;
