//! One track: a Kalman filter for a constant velocity, with the same uncertainty along each axis.

use sidestep_types::Point;

use super::Mover;
use super::blobs::{Blob, PERSON_RADIUS_M};
use super::turns::{Turn, Turns};
use crate::scan_view::ScanView;
use crate::seconds_since;

/// How much the variance of a velocity grows in a second, in m²/s²: of a person, and of anything else.
const PERSON_AGILITY: f32 = 0.2;
const AGILITY: f32 = 0.3;
/// The standard deviation of a new track's velocity, and its maximum speed, in m/s.
const FIRST_SPEED: f32 = 1.0;
const MAX_SPEED: f32 = 3.0;
/// That of a measured centre, and what is added to it as the share of its width that is hidden.
const ERROR_M: f32 = 0.03;
const HIDDEN_ERROR_M: f32 = 0.25;
/// That of a person's centre, from both legs and from one.
const LEGS_ERROR_M: f32 = 0.055;
const LEG_ERROR_M: f32 = 0.16;
/// That of a fitted centre.
const FITTED_ERROR_M: f32 = 0.012;
/// A track is round if this share of its latest scans had a fit, and is a person if this share showed legs.
const ROUND_SHARE: f32 = 0.3;
const LEGS_SHARE: f32 = 0.3;
/// In that, a scan weighs at least this much for each hit, of up to this many. Far legs run together.
const HIT_WEIGHT: f32 = 0.012;
const MAX_HITS: usize = 12;
/// A round thing's blob has its centre this near to the track's, plus the errors.
const ROUND_GATE_M: f32 = 0.15;
/// A turn back is looked for over at most this long.
const TURNED_S: f32 = 0.5;
/// A centre that is off by over this many standard deviations shows a turn. That adds this variance to
/// the velocity: of a person, for whom it may also be somebody else's leg, and of anything else.
const TURN_ERRORS: f32 = 2.5;
const PERSON_TURN_VARIANCE: f32 = 0.05;
const TURN_VARIANCE: f32 = 0.3;
/// A blob may be this far outside a track's disc, plus this many standard deviations of its centre.
const GATE_M: f32 = 0.08;
const GATE_ERRORS: f32 = 1.4;
const MAX_GATE_M: f32 = 1.0;
/// A leg may be this far from its person. No disc counts as larger than this, or it would swallow its neighbours.
const LEG_GATE_M: f32 = 0.3;
const MAX_OWN_M: f32 = 0.5;
/// A track is fresh for this long after it was seen. One that is no mover then ends.
const FRESH_S: f32 = 0.3;
/// It is a mover once it has gone this far, at over this many m/s, and this many scans showed a change.
const MOVED_M: f32 = 0.1;
const MOVING_SPEED: f32 = 0.2;
const CHANGES: f32 = 2.0;
/// One that has gone this far is no trick of the view.
const TRAVELLED_M: f32 = 0.5;
/// A mover ends once it has not been seen for this long, or scans have looked where it should be, in
/// vain, for this long.
const LOST_S: f32 = 3.0;
const MISSED_S: f32 = 0.25;
/// It goes back on the map once it has shown no change, or been slower than this many m/s, for this long, or if it has
/// travelled, for this long. A person who pauses in a door has not closed it.
const STILL_SPEED: f32 = 0.12;
const STILL_S: f32 = 0.7;
const PAUSE_S: f32 = 6.0;
/// The time constant in which its radius and its width decay to their measured values.
const FADE_S: f32 = 1.5;
/// Two tracks are of one thing if their centres are this near, and their velocities this near in m/s.
const SAME_M: f32 = 0.25;
const SAME_SPEED: f32 = 0.6;

#[derive(Clone, Copy)]
struct Estimate {
    centre: Point,
    velocity: Point,
    /// The variance of the centre, its covariance with the velocity, and the variance of that.
    variances: [f32; 3],
}

impl Estimate {
    fn after(self, seconds: f32, agility: f32) -> Self {
        let ([place, both, speed], noise) = (self.variances, agility * seconds.abs());
        let variances = [
            place + seconds * (2.0 * both + seconds * (speed + noise / 3.0)),
            both + seconds * (speed + noise / 2.0),
            speed + noise,
        ];
        Self { centre: self.centre + self.velocity * seconds, variances, ..self }
    }

    fn correct(&mut self, centre: Point, error_m: f32, turn_variance: f32) {
        let ([place, both, speed], innovation) = (self.variances, centre - self.centre);
        let total = place + error_m * error_m;
        let [place_gain, speed_gain] = [place / total, both / total];
        self.centre = self.centre + innovation * place_gain;
        let velocity = self.velocity + innovation * speed_gain;
        self.velocity = velocity * (MAX_SPEED / velocity.norm().max(MAX_SPEED));
        let has_turned = innovation.dot(innovation) > TURN_ERRORS * TURN_ERRORS * total;
        let speed = speed - speed_gain * both + if has_turned { turn_variance } else { 0.0 };

        self.variances = [place * (1.0 - place_gain), both * (1.0 - place_gain), speed];
    }
}

pub(super) struct Track {
    /// As it was at the last scan, which was at this time.
    estimate: Estimate,
    time_ms: u32,
    /// The time since the scan before that.
    step_s: f32,
    /// Where it was first measured.
    first_centre: Option<Point>,
    radius_m: f32,
    /// The sum of its blobs' radii, when none is hidden.
    width_m: f32,
    /// The shares of its latest scans in which it was fitted, and looked like legs.
    fitted: f32,
    legged: f32,
    scans: f32,
    /// In how many scans it has changed.
    changes: f32,
    is_mover: bool,
    /// The furthest that it has come on its present course.
    furthest: Option<Turn>,
    /// How far it has gone in scans that showed a change.
    travelled_m: f32,
    /// For how long it has been unseen, missed where it should have been seen, and still.
    unseen_s: f32,
    missed_s: f32,
    still_s: f32,
}

impl Track {
    /// A track that is to be [updated](Self::update) at once.
    pub fn new(centre: Point, time_ms: u32) -> Self {
        let variances = [1.0, 0.0, FIRST_SPEED * FIRST_SPEED];
        Self {
            estimate: Estimate { centre, velocity: Point::default(), variances },
            time_ms,
            step_s: 0.0,
            first_centre: None,
            radius_m: 0.0,
            width_m: 0.0,
            fitted: 0.0,
            legged: 0.0,
            scans: 0.0,
            changes: 0.0,
            is_mover: false,
            furthest: None,
            travelled_m: 0.0,
            unseen_s: 0.0,
            missed_s: 0.0,
            still_s: 0.0,
        }
    }

    pub fn centre(&self) -> Point {
        self.estimate.centre
    }

    pub fn velocity_error(&self) -> f32 {
        self.estimate.variances[2].sqrt()
    }

    pub fn is_mover(&self) -> bool {
        self.is_mover
    }

    pub fn is_round(&self) -> bool {
        self.fitted > ROUND_SHARE
    }

    pub fn is_a_person(&self) -> bool {
        self.legged > LEGS_SHARE && !self.is_round()
    }

    fn agility(&self) -> f32 {
        if self.is_a_person() { PERSON_AGILITY } else { AGILITY }
    }

    fn lost_s(&self) -> f32 {
        if self.has_travelled() { LOST_S } else { 2.0 * FRESH_S }
    }

    fn has_a_shape(&self) -> bool {
        self.is_round() || self.is_a_person()
    }

    /// Whether `blob` may be its own, though that has not moved. Otherwise a mover's track could stick
    /// to whatever it passes, and one that has not been seen for a while could match anything.
    pub fn resembles(&self, blob: &Blob) -> bool {
        let is_alike =
            if self.is_round() { blob.is_round } else { !self.is_a_person() || blob.is_a_leg() };
        self.unseen_s < FRESH_S && (is_alike || !self.is_mover)
    }

    /// How much of it `blob` would be, as far as its shape tells: a person has only two legs.
    pub fn share_of_it(&self, blob: &Blob) -> f32 {
        match (blob.is_round, self.is_a_person()) {
            (false, true) if blob.is_a_leg() => 0.5,
            (false, false) => 0.0,
            _ => 1.0,
        }
    }

    fn moved_m(&self) -> f32 {
        self.first_centre.map_or(0.0, |first| (self.centre() - first).norm())
    }

    pub fn has_travelled(&self) -> bool {
        self.travelled_m > TRAVELLED_M
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        let errors = self.velocity_error() + other.velocity_error();
        let same_m = if self.is_round() && other.is_round() { ROUND_GATE_M } else { SAME_M };
        (self.centre() - other.centre()).norm() < same_m
            && (self.estimate.velocity - other.estimate.velocity).norm() < SAME_SPEED + errors
    }

    /// What it should be at `time_ms`, if it is a mover.
    pub fn mover(&self, time_ms: u32, turns: &Turns) -> Option<Mover> {
        let seconds = seconds_since(self.time_ms, time_ms);
        let Estimate { centre, velocity, variances: [place, _, speed] } =
            self.estimate.after(seconds, self.agility());
        let presence = (1.0 - (self.unseen_s + seconds) / self.lost_s()).min(1.0);
        let mover = Mover {
            centre,
            velocity,
            radius_m: self.radius_m,
            position_error_m: place.max(0.0).sqrt(),
            velocity_error: speed.sqrt(),
            presence,
            is_a_person: self.is_a_person(),
            turns_in_s: None,
        };
        (self.is_mover && presence > 0.0).then(|| turns.apply(mover, self.unseen_s + seconds))
    }

    /// The turn that it has just made, if any. Call it after each update with blobs.
    pub fn poll_turn(&mut self) -> Option<Turn> {
        let Estimate { centre, velocity, .. } = self.estimate;
        Turn::watch(&mut self.furthest, centre, velocity).filter(|_| !self.is_a_person())
    }

    /// Moves it on to the scan at `time_ms`. Returns whether it still lasts.
    pub fn predict(&mut self, time_ms: u32) -> bool {
        self.step_s = seconds_since(std::mem::replace(&mut self.time_ms, time_ms), time_ms);
        self.estimate = self.estimate.after(self.step_s, self.agility());
        let life_s = if self.is_mover { self.lost_s() } else { FRESH_S };
        (0.0..LOST_S).contains(&self.step_s)
            && self.unseen_s < life_s
            && self.missed_s < MISSED_S
            && self.still_s
                < if self.has_travelled() && self.has_a_shape() { PAUSE_S } else { STILL_S }
    }

    /// How badly `blob` fits it, unless it cannot have made that.
    pub fn misfit(&self, blob: &Blob) -> Option<f32> {
        let (mut offset, error_m) =
            (blob.centre - self.centre(), self.estimate.variances[0].sqrt());
        if self.is_round() && self.is_mover {
            // It may have turned back since it was last seen.
            let back =
                self.estimate.velocity * (-2.0 * (self.unseen_s + self.step_s).min(TURNED_S));
            offset = offset - back * (offset.dot(back) / back.dot(back).max(1e-6)).clamp(0.0, 1.0);
        }
        let own_m = match blob.is_round && self.is_round() {
            true => ROUND_GATE_M,
            false if self.is_a_person() => LEG_GATE_M,
            false => self.radius_m.min(MAX_OWN_M) + GATE_M,
        };
        let gate_m = MAX_GATE_M.min(own_m + GATE_ERRORS * error_m);
        (offset.dot(offset) < gate_m * gate_m)
            .then(|| (blob.centre - self.centre()).norm() + error_m)
    }

    /// Takes its `blobs` in `view`, which may be none. If the robot `is_wary`, it becomes a mover sooner.
    pub fn update(
        &mut self,
        blobs: &[&Blob],
        view: &ScanView,
        is_wary: bool,
        has_moved: impl Fn(&Blob) -> bool,
    ) {
        if blobs.is_empty() {
            let aside_rad = self.radius_m / (self.centre() - view.sensor.origin).norm();
            let is_missed = view.sees_past(self.centre(), self.radius_m, aside_rad);
            self.unseen_s += self.step_s;
            self.missed_s += if is_missed { self.step_s } else { 0.0 };
            return;
        }
        let (centre, error_m) = self.measure(blobs, view);
        self.estimate.correct(
            centre,
            error_m + view.noise_m,
            if self.is_a_person() { PERSON_TURN_VARIANCE } else { TURN_VARIANCE },
        );
        self.first_centre.get_or_insert(centre);

        let speed = self.estimate.velocity.norm();
        (self.unseen_s, self.missed_s) = (0.0, 0.0);
        let has_changed = speed > STILL_SPEED && blobs.iter().any(|blob| has_moved(blob));
        self.still_s = if has_changed { 0.0 } else { self.still_s + self.step_s };
        if has_changed && speed > MOVING_SPEED {
            self.changes += 1.0;
            self.travelled_m += speed * self.step_s;
            let is_expected = is_wary && self.has_a_shape();
            self.is_mover |= is_expected || self.changes >= CHANGES && self.moved_m() > MOVED_M;
        }
    }

    /// Learns its shape from `blobs`, at least one. Returns the centre that they show, and the error of that.
    fn measure(&mut self, blobs: &[&Blob], view: &ScanView) -> (Point, f32) {
        let away_m = |blob: &&&Blob| (blob.centre - self.centre()).norm().to_bits();
        let round = blobs.iter().filter(|blob| blob.is_round).min_by_key(away_m);
        let are_legs = blobs.iter().all(|blob| blob.is_a_leg());
        let share = self.step_s / (self.step_s + FADE_S);
        self.scans += 1.0;
        let weight = share.max(1.0 / self.scans);
        self.fitted += (f32::from(round.is_some()) - self.fitted) * weight;
        let hits = blobs.iter().map(|blob| blob.hits.len()).sum::<usize>().min(MAX_HITS);
        self.legged += (f32::from(are_legs) - self.legged) * weight.max(HIT_WEIGHT * hits as f32);
        if let Some(blob) = round {
            self.radius_m += (blob.radius_m - self.radius_m) * weight.max(0.2);
            self.width_m = self.radius_m;
            return (blob.centre, FITTED_ERROR_M + (blob.radius_m - self.radius_m).abs());
        }
        let width_m: f32 = blobs.iter().map(|blob| blob.radius_m).sum();
        let sum = blobs.iter().fold(Point::default(), |sum, it| sum + it.centre * it.radius_m);
        let centre = sum * (1.0 / width_m);
        let jump = (width_m - self.width_m).abs() / width_m.max(self.width_m);
        let hidden = if self.first_centre.is_some() { jump } else { 0.0 };
        let error_m = ERROR_M + HIDDEN_ERROR_M * hidden * hidden.sqrt();
        if self.is_round() {
            // Only a part of it is in view, so its centre lies deeper than that part's.
            let ray = centre - view.sensor.origin;
            let deeper_m = (self.radius_m - width_m).max(0.0) * 0.5;
            return (centre + ray * (deeper_m / ray.norm()), error_m);
        }
        if self.is_a_person() {
            (self.radius_m, self.width_m) = (PERSON_RADIUS_M, width_m);
            let is_one_leg = matches!(blobs, [blob] if blob.is_a_leg());
            return (centre, if is_one_leg { LEG_ERROR_M } else { LEGS_ERROR_M });
        }
        let reach_m = |blob: &&Blob| (blob.centre - centre).norm() + blob.radius_m;
        let min_m = if are_legs { PERSON_RADIUS_M } else { 0.0 };
        let fade = |old: f32, new: f32| new.max(old + (new - old) * share);
        self.radius_m = fade(self.radius_m, blobs.iter().map(reach_m).fold(min_m, f32::max));
        self.width_m = fade(self.width_m, width_m);
        (centre, error_m)
    }
}
