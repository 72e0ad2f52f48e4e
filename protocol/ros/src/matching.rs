//! Finds the kind of each source, and which of the robot file's sensors it is.

use std::f32::consts::FRAC_PI_2;

use sidestep_types::{Pose, Robot, SensorKind, wrap_angle};

use crate::{Shape, Source, named_bearings, words};

/// In the order of a robot's sensors.
pub(crate) const KINDS: [SensorKind; 5] = {
    use SensorKind::{Bumpers, Cliffs, Lidar, Sonars, Tof};
    [Lidar, Sonars, Tof, Bumpers, Cliffs]
};
/// tf and the robot file describe the same sensor if they agree this well.
const SAME_PLACE_M: f32 = 0.1;
const SAME_HEADING_RAD: f32 = 0.35;
/// A ranger that reaches further is no bumper, even if it is named after the one that it sits on.
const MAX_BUMPER_M: f32 = 0.1;

/// What one source is to a robot.
#[derive(Clone, Copy)]
pub(crate) struct Role {
    pub kind: SensorKind,
    /// The index of the robot file's sensor that it is part of, and its mount there.
    pub own: Option<(usize, Pose)>,
}

pub(crate) fn is_switch(kind: SensorKind) -> bool {
    matches!(kind, SensorKind::Bumpers | SensorKind::Cliffs)
}

/// Each of the robot's mounts of this kind, with its sensor's index.
pub(crate) fn mounts_of(robot: &Robot, kind: SensorKind) -> Vec<(usize, Pose)> {
    let sensors = robot.sensors().enumerate().filter(|(_, sensor)| sensor.kind() == kind);
    sensors.flat_map(|(index, it)| it.mounts().iter().map(move |&mount| (index, mount))).collect()
}

/// The kind that a source's own messages, names and mount imply. One that looks up has none.
fn apparent_kind(source: &Source) -> Option<SensorKind> {
    let Shape::Cone { is_infrared, .. } = source.shape else { return Some(SensorKind::Lidar) };
    let names = [words(&source.topic), words(&source.frame)].concat();
    let is_named = |stem: &str| names.iter().any(|word| word.starts_with(stem));
    // By REP 117, a ranger whose limits are equal only detects.
    let (reach, looks_up) = (source.reach, source.mount.is_some_and(|it| it.beam(0.0).z > 0.0));
    let only_detects = reach.min_m == reach.max_m && reach.max_m > 0.0;
    if source.is_steep() || is_named("cliff") {
        (!(source.is_steep() && looks_up)).then_some(SensorKind::Cliffs)
    } else if only_detects || is_named("bump") && reach.max_m <= MAX_BUMPER_M {
        Some(SensorKind::Bumpers)
    } else {
        Some(if is_infrared { SensorKind::Tof } else { SensorKind::Sonars })
    }
}

/// The role of each source.
pub(crate) fn roles(robot: &Robot, sources: &[Source]) -> Vec<Option<Role>> {
    use SensorKind::{Sonars, Tof};
    let mut kinds = Vec::from_iter(sources.iter().map(apparent_kind));
    // Drivers often leave `radiation_type` unset, so a file with just that many of one kind decides.
    let cones = Vec::from_iter(kinds.iter_mut().flatten().filter(|it| matches!(it, Sonars | Tof)));
    match [Sonars, Tof].map(|kind| mounts_of(robot, kind).len()) {
        [count, 0] if count == cones.len() => cones.into_iter().for_each(|kind| *kind = Sonars),
        [0, count] if count == cones.len() => cones.into_iter().for_each(|kind| *kind = Tof),
        _ => {}
    }
    let mut roles = vec![None; sources.len()];
    for kind in KINDS {
        let indices = Vec::from_iter((0..sources.len()).filter(|&at| kinds[at] == Some(kind)));
        let (own, found) =
            (mounts_of(robot, kind), Vec::from_iter(indices.iter().map(|&at| &sources[at])));
        let pairs = pair(kind, &Vec::from_iter(own.iter().map(|it| it.1)), &found);
        for (index, paired) in indices.into_iter().zip(pairs) {
            roles[index] = Some(Role { kind, own: paired.map(|at| own[at]) });
        }
    }
    roles
}

/// Which of the file's `own` mounts each source has: the nearest by tf. Failing that, if the file
/// has just that many, they go by the sides in their names, or else in order.
fn pair(kind: SensorKind, own: &[Pose], sources: &[&Source]) -> Vec<Option<usize>> {
    let mut by_tf = Vec::new();
    for source in sources {
        let misfit = |at: usize| {
            let (found, own) = (source.mount?.pose, own[at]);
            let turn_rad = if is_switch(kind) { 0.0 } else { wrap_angle(found.yaw - own.yaw) };
            let misfit = ((found.position() - own.position()).norm() / SAME_PLACE_M)
                .max(turn_rad.abs() / SAME_HEADING_RAD);
            (misfit <= 1.0 && !by_tf.contains(&Some(at))).then_some((at, misfit))
        };
        let nearest = (0..own.len()).filter_map(misfit).min_by(|a, b| a.1.total_cmp(&b.1));
        by_tf.push(nearest.map(|(at, _)| at));
    }
    if own.len() != sources.len() || !by_tf.contains(&None) {
        return by_tf;
    }
    // The side in a lone lidar's name is where it sits, and says nothing of its heading.
    let order = match bearings(sources).filter(|_| kind != SensorKind::Lidar || own.len() > 1) {
        Some(bearings) => by_bearing(own, &bearings),
        None => Some((0..own.len()).collect()),
    };
    order.map_or(by_tf, |order| order.into_iter().map(Some).collect())
}

/// The bearings implied by the sources' topic names, or else by their frame names.
pub(crate) fn bearings(sources: &[&Source]) -> Option<Vec<f32>> {
    let by_topic = named_bearings(sources.iter().map(|it| it.topic.as_str()));
    by_topic.or_else(|| named_bearings(sources.iter().map(|it| it.frame.as_str())))
}

/// The index in `own` for each of as many bearings, if it has a mount on each of those sides.
fn by_bearing(own: &[Pose], bearings: &[f32]) -> Option<Vec<usize>> {
    // Straight behind sorts last, whichever sign it has.
    let order = |bearing_rad: f32| wrap_angle(bearing_rad - 0.01);
    let (mut sorted, key) =
        (Vec::from_iter(0..own.len()), |at: usize| (order(own[at].yaw), own[at].y));
    sorted.sort_by(|&a, &b| key(a).partial_cmp(&key(b)).expect("a robot's mounts are finite"));
    let place = |&bearing: &f32| {
        let at = sorted[bearings.iter().filter(|&&other| order(other) < order(bearing)).count()];
        (wrap_angle(own[at].yaw - bearing).abs() <= FRAC_PI_2 + 0.01).then_some(at)
    };
    bearings.iter().map(place).collect()
}

/// The one of `mounts` for each bearing, if there is just one on each of those sides.
pub fn place_by_bearing(mounts: &[Pose], bearings: &[f32]) -> Option<Vec<Pose>> {
    let order = (mounts.len() == bearings.len()).then(|| by_bearing(mounts, bearings))??;
    Some(order.into_iter().map(|at| mounts[at]).collect())
}
