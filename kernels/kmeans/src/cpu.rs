//! The cpu back end. Hamerly's bounds (2010) skip most points' searches: each point keeps an upper
//! bound on the distance to its centre and a lower bound on all others, which change only as far as
//! centres move.

mod screen;

use std::mem::{replace, take};
use std::ops::Range;
use std::sync::Mutex;

use rayon::prelude::*;
use sidestep_device::DeviceError;

use self::screen::{Assignment, Screen};
use crate::Points;
use crate::cluster_sums::{ClusterSums, FixedPoint};
use crate::engine::{Lloyd, UNLABELLED};
use crate::points::nearest;

/// The relative margin for the rounding of one sum of bounds.
const SLACK: f32 = 4.0 * f32::EPSILON;
/// The minimum and maximum points in one task of the thread pool.
const POINTS_PER_TASK: [usize; 2] = [64, 4096];

/// What the last update did to one centre.
#[derive(Clone, Copy, Default)]
struct CentreDrift {
    /// Upper bounds on how far it moved, and on how far any other did.
    drift: f32,
    others_drift: f32,
    /// Within this distance, it is the nearest centre.
    safe_radius: f32,
}

/// One thread's scratch.
struct Scratchpad {
    changes: ClusterSums,
    /// The indices in its task of the points that need a search.
    unsure: Vec<usize>,
    scratch: Vec<f32>,
}

pub(crate) struct Cpu<'a> {
    points: &'a Points<'a>,
    units: FixedPoint,
    centres: Vec<f64>,
    screen: Screen,
    centre_drifts: Vec<CentreDrift>,
    assignments: Vec<Assignment>,
    cluster_sums: ClusterSums,
    pads: Mutex<Vec<Scratchpad>>,
}

impl<'a> Cpu<'a> {
    pub fn new(points: &'a Points<'a>) -> Self {
        Self {
            points,
            units: FixedPoint::new(points),
            centres: Vec::new(),
            screen: Screen::new(&[], points.columns()),
            centre_drifts: Vec::new(),
            assignments: Vec::new(),
            cluster_sums: ClusterSums::new(0, 0),
            pads: Mutex::default(),
        }
    }

    fn with_scratchpad<T>(&self, work: impl FnOnce(&mut Scratchpad) -> T) -> T {
        let pads = || self.pads.lock().expect("nothing panics while it holds the scratchpads");
        let free = pads().pop();
        let mut pad = free.unwrap_or_else(|| Scratchpad {
            changes: ClusterSums::new(self.centre_drifts.len(), self.points.columns()),
            unsure: Vec::new(),
            scratch: Vec::new(),
        });
        let result = work(&mut pad);
        pads().push(pad);
        result
    }

    /// Updates the `assignments` of the points from `first` on. Returns how many changed cluster.
    fn assign_task(
        &self,
        first: usize,
        assignments: &mut [Assignment],
        pad: &mut Scratchpad,
    ) -> u64 {
        pad.unsure.clear();
        for (place, assignment) in assignments.iter_mut().enumerate() {
            let centre = self.centre_drifts.get(assignment.label as usize);
            let is_sure = centre.is_some_and(|centre| {
                assignment.near = (assignment.near + centre.drift) * (1.0 + SLACK);
                assignment.far = (assignment.far - centre.others_drift) * (1.0 - SLACK);
                assignment.is_sure() || assignment.near < centre.safe_radius
            });
            if !is_sure {
                pad.unsure.push(place);
            }
        }
        let (Scratchpad { changes, unsure, scratch }, mut moved) = (pad, 0);
        let row = |index: usize| self.points.row(first + unsure[index]);
        self.screen.search(unsure.len(), &row, scratch, &mut |index, mut found| {
            if !found.is_sure() {
                // The true nearest is no further than that one, but nothing is known of the rest.
                found = Assignment { label: nearest(row(index), &self.centres), far: 0.0, ..found };
            }
            let old = replace(&mut assignments[unsure[index]], found).label;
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
    fn terms_per_step(&self) -> u64 {
        1_000_000_000 * rayon::current_num_threads() as u64
    }

    fn begin(&mut self, centres: Vec<f64>) -> Result<(), DeviceError> {
        let (columns, clusters) = (self.points.columns(), centres.len() / self.points.columns());
        self.screen = Screen::new(&centres, columns);
        self.centre_drifts = vec![CentreDrift::default(); clusters];
        self.assignments =
            vec![Assignment { label: UNLABELLED, near: 0.0, far: 0.0 }; self.points.len()];
        (self.centres, self.cluster_sums, self.pads) =
            (centres, ClusterSums::new(clusters, columns), Mutex::default());
        Ok(())
    }

    fn assign(&mut self, points: Range<usize>) -> Result<u64, DeviceError> {
        let [min, max] = POINTS_PER_TASK;
        let size = (points.len() / (4 * rayon::current_num_threads())).clamp(min, max);
        let mut assignments = take(&mut self.assignments);
        let tasks = assignments[points.clone()].par_chunks_mut(size).enumerate();
        let moved = tasks
            .map(|(task, part)| {
                self.with_scratchpad(|pad| self.assign_task(points.start + task * size, part, pad))
            })
            .sum();
        self.assignments = assignments;
        Ok(moved)
    }

    fn update(&mut self) -> Result<(), DeviceError> {
        let pads = self.pads.get_mut().expect("nothing panics while it holds the scratchpads");
        pads.iter_mut().for_each(|pad| self.cluster_sums.absorb(&mut pad.changes));
        let drifts = self.move_centres();
        self.screen = Screen::new(&self.centres, self.points.columns());
        let top_two =
            |[first, second]: [f32; 2], &it: &f32| [first.max(it), second.max(first.min(it))];
        let [most, next_most] = drifts.iter().fold([0.0; 2], top_two);
        let centre = |(drift, safe_radius): (f32, f32)| CentreDrift {
            drift,
            others_drift: if drift == most { next_most } else { most },
            safe_radius,
        };
        self.centre_drifts = drifts.into_iter().zip(self.screen.safe_radii()).map(centre).collect();
        Ok(())
    }

    fn end(&mut self) -> Result<(Vec<f64>, Vec<u32>), DeviceError> {
        let labels =
            take(&mut self.assignments).iter().map(|assignment| assignment.label).collect();
        Ok((take(&mut self.centres), labels))
    }
}
