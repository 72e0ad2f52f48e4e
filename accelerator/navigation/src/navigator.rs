//! One robot's navigation state, and its tick.

use std::sync::Arc;

use fearless_simd::prelude::*;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use sidestep_fuzzy::DeviceError;
use sidestep_steer::{LookAround, Sweep, body, stalled_by};
use sidestep_types::{CutCause, Point, Robot, Twist};

use crate::cost_to_go::CostToGo;
use crate::costmap::Costmap;
use crate::forecast::{Forecast, Manner};
use crate::lanes::{Floats, Twists, widest};
use crate::latency::LatencyEstimator;
use crate::map::Map;
use crate::model::Model;
use crate::movers::{Mover, Movers};
use crate::patience::Patience;
use crate::rollout::{Rollout, Steps};
use crate::sampler::Sampler;
use crate::scan_view::ScanView;
use crate::scene::Scene;
use crate::stuck_detector::{Recovery, StuckDetector};
use crate::turn_gain::TurnGain;
use crate::turn_round::TurnRound;
use crate::wander::Wander;
use crate::{KnownMap, Report, Rollouts, Target, Work, dynamic_window, seconds_since, unscanned};

/// Scans are mapped as far as this many turning radii.
const SCAN_REACH: f32 = 32.0;
/// With no scan for this many of the sensor's periods, the sectors are mapped instead.
const SCANLESS_PERIODS: f32 = 4.0;
/// The minimum interval between searches.
const SEARCH_INTERVAL_S: f32 = 0.15;
/// A blocked route gets a virtual obstacle this many hops along it. Only the latest are kept.
const BLOCKAGE_HOPS: u32 = 3;
const MAX_BLOCKAGES: usize = 32;
/// A base skids if it pivots more than this many turning radii from its origin.
const SKIDS: f32 = 0.15;
/// With no route to the goal, the map is cleared beyond this many turning radii.
const TRUSTED: f32 = 4.0;
/// Among movers, plans look at least this far ahead.
const MOVERS_HORIZON_S: f32 = 3.0;
/// After the guard has refused to reverse, plans do not for this long.
const NO_REVERSE_S: f32 = 1.0;
/// People have time to make way for a robot that creeps at this many m/s.
const POLITE_SPEED: f32 = 0.15;
/// For this long after something has been seen to move, the robot is wary: it expects more.
const WARY_S: f32 = 60.0;
/// If wary, marks that are not static expire after this long, since they may have been movers.
const TRANSIENT_S: f32 = 4.0;

/// What chooses a command.
pub enum Search<'a> {
    /// Rollouts of variants of the fuzzy policy.
    Rollouts(&'a mut Rollouts, Work),
    /// The dynamic window approach, as a baseline.
    DynamicWindow,
}

/// The look-ahead pilot's state for one robot. It takes at most 56 MiB.
pub struct Navigator {
    model: Model,
    /// The model from when the base is found to skid, or first leaves its bounds.
    gentle: Model,
    sensor_period_s: f32,
    map: Map,
    known: Option<Arc<KnownMap>>,
    /// Whether any of that is missing from the map, until the next goal.
    lacks_known: bool,
    costmap: Costmap,
    field: CostToGo,
    movers: Movers,
    /// The last view, and when the last scan was taken.
    view: Option<ScanView>,
    scanned_ms: Option<u32>,
    /// The goal of the last search and when it began, and the goal that the field leads to.
    searched: Option<(Target, u32)>,
    guided: Option<Target>,
    /// Places that the robot could not pass, though the map says that it can.
    blockages: Vec<Point>,
    has_other_sensors: bool,
    look_around: LookAround,
    /// The looks since it last made way.
    looks: u8,
    latency: LatencyEstimator,
    turn_gain: TurnGain,
    turn_round: TurnRound,
    stuck_detector: StuckDetector,
    wander: Wander,
    scene: Scene,
    sampler: Sampler,
    /// When the guard last refused to reverse.
    unreversed_ms: Option<u32>,
    patience: Patience,
    rollouts: usize,
    rng: ChaCha8Rng,
}

impl Navigator {
    /// A navigator whose map is empty, or begins as the `known` one. It is deterministic in its inputs.
    pub fn new(robot: &Robot, known: Option<Arc<KnownMap>>) -> Self {
        let model = Model::new(robot);
        let map = Map::new(model.cell_m, Point::default());
        Self {
            model,
            gentle: Model::gentle(robot),
            sensor_period_s: 1e-3 * f32::from(robot.sensor.period_ms().max(robot.tick_ms)),
            costmap: Costmap::new(&model, &map),
            known,
            lacks_known: true,
            map,
            field: CostToGo::new(),
            movers: Movers::default(),
            view: None,
            scanned_ms: None,
            searched: None,
            guided: None,
            blockages: Vec::new(),
            has_other_sensors: !robot.other_sensors.is_empty(),
            look_around: LookAround::new(robot),
            looks: 0,
            latency: LatencyEstimator::default(),
            turn_gain: TurnGain::new(robot),
            turn_round: TurnRound::new(robot),
            stuck_detector: StuckDetector::default(),
            wander: Wander::default(),
            scene: Scene::new(model),
            sampler: Sampler::new(),
            unreversed_ms: None,
            patience: Patience::default(),
            rollouts: 0,
            rng: ChaCha8Rng::seed_from_u64(0),
        }
    }

    /// How many rollouts chose the last command. A robot that is to stay still needs none.
    pub fn rollouts(&self) -> usize {
        self.rollouts
    }

    /// What it has seen to move, and where that should be at `time_ms`.
    pub fn movers(&self, time_ms: u32) -> impl Iterator<Item = Mover> {
        self.movers.at(time_ms)
    }

    /// Whether one of those was near the robot on the last tick.
    pub fn has_company(&self) -> bool {
        self.patience.has_company()
    }

    /// Some rollouts' paths, the chosen one first. `rollouts` must not have run since.
    pub fn paths(&self, rollouts: &Rollouts) -> Vec<Vec<Point>> {
        if self.rollouts == 0 { Vec::new() } else { rollouts.paths(&self.scene) }
    }

    /// Takes a scan whose last beam was taken at `time_ms`, and of which every `stride`th is known.
    pub fn handle_scan(&mut self, sweep: &Sweep, stride: usize, time_ms: u32) {
        let reach_m = SCAN_REACH * self.model.radius_m;
        let view = ScanView::of_sweep(sweep, stride, time_ms, self.model.footprint, reach_m);
        self.keep_up_with(view.sensor.origin);
        let hits = self.movers.absorb(&view, &mut self.map);
        self.map.absorb(&view, hits.into_iter(), reach_m);
        (self.view, self.scanned_ms) = (Some(view), Some(time_ms));
    }

    fn keep_up_with(&mut self, position: Point) {
        if let Some(map) = self.map.moved_to(position) {
            (self.costmap, self.field) = (Costmap::new(&self.model, &map), CostToGo::new());
            (self.map, self.searched, self.guided) = (map, None, None);
            self.lacks_known = true;
        }
    }

    /// The command that answers `report`.
    pub fn steer(&mut self, report: &Report, search: Search) -> Result<Twist, DeviceError> {
        let gain = self.turn_gain.update(report.applied.w, report.twist.w);
        let applied = Twist::new(report.applied.v, gain * report.applied.w);
        let report = &Report { applied, ..*report };
        self.rollouts = 0;
        if report.pivot_m.abs() > SKIDS * self.model.radius_m
            || report.cut.is_some_and(|cut| cut.cause == CutCause::OutOfBounds)
        {
            (self.model, self.scene.model) = (self.gentle, self.gentle);
        }
        self.latency.observe(&self.model, report);
        self.keep_up_with(report.pose.position());
        self.movers
            .confirmed_ms
            .take_if(|then_ms| seconds_since(*then_ms, report.time_ms).abs() > WARY_S);
        let goal = self.look(report);
        if let Some(scan) = self.scanned_ms.and(self.view.as_ref()) {
            if self.has_other_sensors {
                unscanned::map_other_sensors(&mut self.map, &self.model, scan, report);
            }
            unscanned::map_ghost(&mut self.map, scan, report);
        }
        let command = if report.is_driving {
            self.search(report, goal);
            self.plan(report, search)?
        } else {
            self.stuck_detector.rest();
            self.look_around.rest();
            self.turn_round.rest();
            self.patience = Patience::default();
            Twist::ZERO
        };
        self.latency.note_sent(report.sequence, command);
        Ok(Twist::new(command.v, command.w / gain))
    }

    /// Maps the sectors if there are no scans. Returns the goal, or one to wander to.
    fn look(&mut self, report: &Report) -> Target {
        let Report { sectors, pose, time_ms, .. } = *report;
        let timeout_s =
            SCANLESS_PERIODS * self.sensor_period_s + self.model.tick_s * self.latency.lag() as f32;
        self.scanned_ms.take_if(|then_ms| seconds_since(*then_ms, time_ms).abs() > timeout_s);
        let view = match &mut self.view {
            Some(view) if self.scanned_ms.is_some() => view,
            view => {
                let Model { sector_reach_m: reach_m, footprint, .. } = self.model;
                let view =
                    view.insert(ScanView::of_sectors(sectors, pose, time_ms, footprint, reach_m));
                self.map.absorb(view, view.hits.iter().copied(), reach_m + self.model.radius_m);
                view
            }
        };
        report.goal.unwrap_or_else(|| self.wander.goal(&self.model, view, &mut self.rng))
    }

    /// The turn towards ground that holds the robot up and is out of its view, if there is any.
    fn look_around(&mut self, report: &Report) -> Option<Twist> {
        let (body, stall) =
            (report.pose.frame(), stalled_by(self.model.base.top.v, report.applied, report.cut));
        if let Some(place) = stall.filter(|_| self.looks < LookAround::MAX_LOOKS) {
            self.looks += u8::from(self.look_around.begin(body, place, report.time_ms));
        } else if report.applied.v.abs() > 0.1 * self.model.base.top.v {
            self.looks = 0;
        }
        self.look_around.steer(body, report.time_ms).inspect(|_| self.stuck_detector.rest())
    }

    /// Whether a route to one goal leads to the other too. A goal moves a little as the pose is corrected.
    fn is_same(&self, one: Target, other: Target) -> bool {
        (one.point - other.point).norm() < self.model.radius_m
    }

    /// Starts a search of the field if one is due, and runs this tick's slice of it.
    fn search(&mut self, report: &Report, goal: Target) {
        let position = report.pose.position();
        let is_due = self.searched.is_none_or(|(searched, since_ms)| {
            let is_old = seconds_since(since_ms, report.time_ms).abs() >= SEARCH_INTERVAL_S;
            !self.is_same(searched, goal) || is_old && !self.field.is_searching()
        });
        if is_due {
            let is_new = self.searched.is_none_or(|(searched, _)| !self.is_same(searched, goal));
            if let Some(known) = self.known.as_ref().filter(|_| is_new && self.lacks_known) {
                self.map.add_known(known);
                self.lacks_known = false;
            }
            if self.movers.confirmed_ms.is_some() {
                self.map.forget_transient(report.time_ms, TRANSIENT_S);
            }
            self.costmap.refresh(&mut self.map, &self.blockages);
            let within_m = goal.within_m.max(self.model.radius_m);
            self.field.begin(&self.costmap, position, goal.point, within_m);
            self.searched = Some((goal, report.time_ms));
        }
        let Some(is_found) = self.field.advance(&self.costmap) else { return };
        self.guided = Some(goal);
        if is_found {
            return;
        }
        // With no route, something on the map must be wrong or have moved.
        self.wander.give_up();
        if self.blockages.is_empty() {
            self.map.forget_beyond(position, TRUSTED * self.model.radius_m);
            self.lacks_known = true;
        }
        self.blockages.drain(..).for_each(|blockage| self.map.touch(blockage));
    }

    fn plan(&mut self, report: &Report, search: Search) -> Result<Twist, DeviceError> {
        let Model { base, tick_s, .. } = self.model;
        self.patience.update(&self.model, report, &Vec::from_iter(self.movers.at(report.time_ms)));
        if self.patience.is_brushed && self.movers.enclosure > 0.5 {
            // People squeeze past a robot that stands, and count on it to stay.
            self.stuck_detector.rest();
            return Ok(Twist::ZERO);
        }
        let is_waiting = self.patience.is_waiting();
        if is_waiting {
            self.look_around.rest();
        } else if let Some(look) = self.look_around(report) {
            return Ok(look);
        }
        let start = self.latency.start(&self.model, report);
        // A wandering robot may head for its last goal while the next route is being found.
        let is_wanted = |&goal: &Target| report.goal.is_none_or(|given| self.is_same(given, goal));
        let Some(goal) = self.guided.filter(is_wanted).map(|goal| report.goal.unwrap_or(goal))
        else {
            return Ok(body::braked(&base, start.twist, tick_s));
        };
        let movers = self.movers.at(report.time_ms.wrapping_add((1e3 * start.ahead_s) as u32));
        self.scene.set((&self.map, &self.costmap, self.field.routes()), start, goal, movers);
        self.scene.sensor_age_s = report.sensor_age_s;
        let is_wary = self.movers.confirmed_ms.is_some();
        self.scene.people_share = if is_wary { self.movers.people_share } else { 0.0 };
        self.scene.set_occlusions(self.scanned_ms.and(self.view.as_ref()));

        let here = self.scene.start.body.origin;
        if is_waiting {
            self.stuck_detector.rest();
            self.turn_round.rest();
        } else if let Some(twist) = self.turn_round.steer(&self.scene, report) {
            self.stuck_detector.rest();
            return Ok(self.heedful(twist));
        }
        match self.stuck_detector.watch(&self.model, report, &mut self.rng) {
            Some(Recovery::Move(twist)) => {
                let twist = self.heedful(twist);
                return Ok(widest!(simd => {
                    let rollout = Rollout::new(&self.scene, Floats::splat(simd, 0.0));
                    rollout.guarded(Twists::splat(simd, twist), tick_s).get(0)
                }));
            }
            Some(Recovery::Wriggle(twist)) => return Ok(self.heedful(twist)),
            Some(Recovery::BlockRoute) => {
                self.add_blockage(self.scene.corner + self.scene.route(here, BLOCKAGE_HOPS).1);
                self.wander.give_up();
            }
            None => {}
        }
        self.choose(report, search)
    }

    /// A manoeuvre's command, slowed to a creep where it could meet somebody, since only plans allow for movers.
    /// Somebody may stand right behind the robot, so to back off blind is the last resort.
    fn heedful(&self, twist: Twist) -> Twist {
        let is_blind = twist.v < 0.0 && !self.model.sees_behind;
        let may_meet = self.scene.people_share > 0.5 && (is_blind || self.patience.has_company());
        if may_meet && is_blind && !self.patience.is_spent() {
            return Twist::new(0.0, twist.w);
        }
        let share = if may_meet { POLITE_SPEED / twist.v.abs().max(POLITE_SPEED) } else { 1.0 };
        Twist::new(share * twist.v, share * twist.w)
    }

    /// The first command of the best plan through the scene.
    fn choose(&mut self, report: &Report, search: Search) -> Result<Twist, DeviceError> {
        let (Model { tick_s, mut horizon_s, .. }, now_ms) = (self.model, report.time_ms);
        if !self.scene.movers.is_empty() {
            horizon_s = horizon_s.max(MOVERS_HORIZON_S);
        }
        let steps = match search {
            Search::Rollouts(_, work) => Steps::new(tick_s, horizon_s, work.steps),
            Search::DynamicWindow => dynamic_window::steps(tick_s, horizon_s),
        };
        let presence = self.patience.belief_in_legs();
        let standing = self.movers.standing().filter(|_| presence > 0.0);
        let standing = Vec::from_iter(standing.map(|it| Mover { presence, ..it }));
        let manner = Manner { caution: self.patience.caution(), enclosure: self.movers.enclosure };
        self.scene.forecast = Forecast::of(&self.scene, steps, &standing, manner);
        let Search::Rollouts(rollouts, work) = search else {
            return Ok(dynamic_window::choose(&self.scene, steps));
        };

        if report.cut.is_some_and(|cut| cut.place.x < 0.0) && report.applied.v <= 0.0 {
            self.unreversed_ms = Some(now_ms);
        }
        self.unreversed_ms.take_if(|then_ms| seconds_since(*then_ms, now_ms).abs() > NO_REVERSE_S);
        let may_reverse = self.patience.has_company() && self.unreversed_ms.is_none();
        let mut reverse_share = if may_reverse { self.model.reverse_share } else { 0.0 };
        if !self.model.sees_behind {
            // Between walls, people follow close behind.
            let excess = (reverse_share - POLITE_SPEED / self.model.base.top.v).max(0.0);
            reverse_share -= excess * manner.enclosure * self.scene.people_share;
        }
        self.rollouts = work.rollouts.clamp(1, Work::MAX.rollouts);
        rollouts.variants.clear();
        let variants = self.sampler.draw(&self.model, horizon_s, reverse_share);
        rollouts.variants.extend(variants.take(self.rollouts));
        rollouts.best(&self.scene, steps, &mut self.sampler)
    }

    fn add_blockage(&mut self, blockage: Point) {
        if self.blockages.len() == MAX_BLOCKAGES {
            self.map.touch(self.blockages.remove(0));
        }
        self.blockages.push(blockage);
        self.map.touch(blockage);
    }
}
