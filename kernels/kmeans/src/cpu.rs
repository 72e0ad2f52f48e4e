//! The cpu back end. Hamerly's bounds (2010) skip most points' searches: each point keeps an upper
//! bound on the distance to its centre and a lower bound on all others, which change only as far as
//! centres move.

mod screen;

use std::mem::{replace, take};
use std::ops::Range;
use std::sync::Mutex;

use rayon::prelude::*;
use sidestep_device::DeviceError;

use self::screen::{Screen, Sighting};
use crate::Points;
use crate::cluster_sums::{ClusterSums, Units};
use crate::engine::{Lloyd, UNLABELLED};
use crate::points::nearest;

/// The relative margin for the rounding of one sum of bounds.
const SLACK: f32 = 4.0 * f32::EPSILON;
/// The minimum and maximum points in one task of the thread pool.
const POINTS_A_TASK: [usize; 2] = [64, 4096];

/// What the last update did to one centre.
#[derive(Clone, Copy, Default)]
struct Standing {
    /// Upper bounds on how far it moved, and on how far any other did.
    drift: f32,
    others_drift: f32,
    /// Within this distance, it is the nearest centre.
    realm: f32,
}

/// One thread's scratch.
struct Desk {
    changes: ClusterSums,
    /// The indices in its task of the points that need a search.
    unsure: Vec<usize>,
    scratch: Vec<f32>,
}

pub(crate) struct Cpu<'a> {
    points: &'a Points<'a>,
    units: Units,
    centres: Vec<f64>,
    screen: Screen,
    standings: Vec<Standing>,
    sightings: Vec<Sighting>,
    cluster_sums: ClusterSums,
    desks: Mutex<Vec<Desk>>,
}

impl<'a> Cpu<'a> {
    pub fn new(points: &'a Points<'a>) -> Self {
        Self {
            points,
            units: Units::new(points),
            centres: Vec::new(),
            screen: Screen::new(&[], points.columns()),
            standings: Vec::new(),
            sightings: Vec::new(),
            cluster_sums: ClusterSums::new(0, 0),
            desks: Mutex::default(),
        }
    }

    fn at_a_desk<T>(&self, work: impl FnOnce(&mut Desk) -> T) -> T {
        let desks = || self.desks.lock().expect("nothing panics while it holds the desks");
        let free = desks().pop();
        let mut desk = free.unwrap_or_else(|| Desk {
            changes: ClusterSums::new(self.standings.len(), self.points.columns()),
            unsure: Vec::new(),
            scratch: Vec::new(),
        });
        let result = work(&mut desk);
        desks().push(desk);
        result
    }

    /// Updates the `assignments` of the points from `first` on. Returns how many changed cluster.
    fn assign_task(&self, first: usize, sightings: &mut [Sighting], desk: &mut Desk) -> u64 {
        desk.unsure.clear();
        for (place, sighting) in sightings.iter_mut().enumerate() {
            let standing = self.standings.get(sighting.label as usize);
            let is_sure = standing.is_some_and(|standing| {
                sighting.near = (sighting.near + standing.drift) * (1.0 + SLACK);
                sighting.far = (sighting.far - standing.others_drift) * (1.0 - SLACK);
                sighting.is_sure() || sighting.near < standing.realm
            });
            if !is_sure {
                desk.unsure.push(place);
            }
        }
        let (Desk { changes, unsure, scratch }, mut moved) = (desk, 0);
        let row = |index: usize| self.points.row(first + unsure[index]);
        self.screen.search(unsure.len(), &row, scratch, &mut |index, mut found| {
            if !found.is_sure() {
                // The true nearest is no further than that one, but nothing is known of the rest.
                found = Sighting { label: nearest(row(index), &self.centres), far: 0.0, ..found };
            }
            let old = replace(&mut sightings[unsure[index]], found).label;
            if old != found.label {
                moved += 1;
                changes.transfer(&self.units, row(index), old, found.label);
            }
        });
        moved
    }

    /// Moves the centres, and returns an upper bound on how far each went.
    fn move_centres(&mut self) -> Vec<f32> {
        let centres = self.centres.chunks_mut(self.points.columns()).enumerate();
        let drift = |(cluster, centre): (usize, &mut [f64])| {
            let mean = self.cluster_sums.mean(&self.units, cluster).into_iter().flatten();
            let squares =
                centre.iter_mut().zip(mean).map(|(old, new)| (replace(old, new) - new).powi(2));
            (squares.sum::<f64>().sqrt() as f32).next_up()
        };
        centres.map(drift).collect()
    }
}

impl Lloyd for Cpu<'_> {
    fn terms_a_step(&self) -> u64 {
        1_000_000_000 * rayon::current_num_threads() as u64
    }

    fn begin(&mut self, centres: Vec<f64>) -> Result<(), DeviceError> {
        let (columns, clusters) = (self.points.columns(), centres.len() / self.points.columns());
        self.screen = Screen::new(&centres, columns);
        self.standings = vec![Standing::default(); clusters];
        self.sightings =
            vec![Sighting { label: UNLABELLED, near: 0.0, far: 0.0 }; self.points.len()];
        (self.centres, self.cluster_sums, self.desks) =
            (centres, ClusterSums::new(clusters, columns), Mutex::default());
        Ok(())
    }

    fn assign(&mut self, points: Range<usize>) -> Result<u64, DeviceError> {
        let [fewest, most] = POINTS_A_TASK;
        let size = (points.len() / (4 * rayon::current_num_threads())).clamp(fewest, most);
        let mut sightings = take(&mut self.sightings);
        let tasks = sightings[points.clone()].par_chunks_mut(size).enumerate();
        let moved = tasks
            .map(|(task, part)| {
                self.at_a_desk(|desk| self.assign_task(points.start + task * size, part, desk))
            })
            .sum();
        self.sightings = sightings;
        Ok(moved)
    }

    fn update(&mut self) -> Result<(), DeviceError> {
        let desks = self.desks.get_mut().expect("nothing panics while it holds the desks");
        desks.iter_mut().for_each(|desk| self.cluster_sums.absorb(&mut desk.changes));
        let drifts = self.move_centres();
        self.screen = Screen::new(&self.centres, self.points.columns());
        let top_two =
            |[first, second]: [f32; 2], &it: &f32| [first.max(it), second.max(first.min(it))];
        let [most, next_most] = drifts.iter().fold([0.0; 2], top_two);
        let standing = |(drift, realm): (f32, f32)| Standing {
            drift,
            others_drift: if drift == most { next_most } else { most },
            realm,
        };
        self.standings = drifts.into_iter().zip(self.screen.realms()).map(standing).collect();
        Ok(())
    }

    fn end(&mut self) -> Result<(Vec<f64>, Vec<u32>), DeviceError> {
        let labels = take(&mut self.sightings).iter().map(|sighting| sighting.label).collect();
        Ok((take(&mut self.centres), labels))
    }
}
