//! Bisecting k-means, for when the size of a cluster is known and their number is not.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use sidestep_device::{Backend, DeviceError, Progress, Workload};

use crate::points::squared_distance;
use crate::{Clusters, Fit, FitError, Points, Run, Settings};

/// A split need not be the best one, since its halves are split again.
const ITERATIONS_PER_SPLIT: u32 = 8;

/// Splits clusters in two until each lies within a radius of its centre. Its progress is in points
/// that are settled. It gives nothing if it is ended early.
pub struct Cover<'a> {
    points: &'a Points<'a>,
    max_radius: f64,
    split: Settings,
    backend: Backend,
    /// The rows of each cluster that may still be too large.
    pending: Vec<Vec<u32>>,
    settled: u64,
    found: Clusters,
}

impl<'a> Cover<'a> {
    /// Nearly all of its splits are small, so `backend` should be one of the processor's.
    pub fn new(points: &'a Points, max_radius: f64, seed: u64, backend: Backend) -> Self {
        let split = Settings { most_iterations: ITERATIONS_PER_SPLIT, seed, ..Settings::new(2) };
        let found = Clusters {
            runs: Vec::new(),
            best: Run { clusters: 0, inertia: 0.0, iterations: 0, is_converged: true },
            centres: Vec::new(),
            labels: vec![0; points.len()],
            is_complete: true,
            passes: 0,
            pass_time: Duration::ZERO,
            kernel_time: None,
        };
        let pending = vec![(0..points.len() as u32).collect()];
        Self { points, max_radius, split, backend, pending, settled: 0, found }
    }

    /// The two halves of `rows`, unless they are small enough, or cannot be split.
    fn bisect(&mut self, rows: &[u32], radius: f64) -> Result<Option<[Vec<u32>; 2]>, DeviceError> {
        if radius <= self.max_radius {
            return Ok(None);
        }
        let values = rows.iter().flat_map(|&row| self.points.row(row as usize));
        let (values, began): (Vec<f32>, _) = (values.copied().collect(), Instant::now());
        let points = Points::new(&values, self.points.columns()).expect("they have been checked");
        let fit = match Fit::new(&points, &self.split, self.backend) {
            Err(FitError::Device(error)) => return Err(error),
            fit => fit.expect("a cluster with a radius has two points"),
        };
        let split = fit.run(|_| ControlFlow::Continue(()))?.expect("it ran to its end");
        self.found.best.iterations += split.best.iterations;
        self.found.passes += split.passes;
        self.found.pass_time += began.elapsed();
        let mut halves = [Vec::new(), Vec::new()];
        rows.iter().zip(split.labels).for_each(|(&row, half)| halves[half as usize].push(row));
        Ok(Some(halves).filter(|halves| !halves.iter().any(Vec::is_empty)))
    }
}

impl Workload for Cover<'_> {
    type Output = Option<Clusters>;

    fn step(&mut self) -> Result<ControlFlow<(), Progress>, DeviceError> {
        let Some(rows) = self.pending.pop() else { return Ok(ControlFlow::Break(())) };
        let members = || rows.iter().map(|&row| self.points.row(row as usize));
        let sum = |column: usize| members().map(|point| f64::from(point[column])).sum::<f64>();
        let centre: Vec<f64> =
            (0..self.points.columns()).map(|column| sum(column) / rows.len() as f64).collect();
        let squares = members().map(|point| squared_distance(point, &centre));
        let (inertia, farthest) =
            squares.fold((0.0, 0.0), |(all, max), it| (all + it, it.max(max)));
        if let Some(halves) = self.bisect(&rows, farthest.sqrt())? {
            self.pending.extend(halves);
        } else {
            let Clusters { best, centres, labels, .. } = &mut self.found;
            rows.iter().for_each(|&row| labels[row as usize] = best.clusters as u32);
            (best.clusters, best.inertia) = (best.clusters + 1, best.inertia + inertia);
            centres.extend(centre);
            self.settled += rows.len() as u64;
        }
        let total = Some(self.points.len() as u64);
        Ok(ControlFlow::Continue(Progress { done: self.settled, total, figure: None }))
    }

    fn finish(self) -> Result<Self::Output, DeviceError> {
        let runs = vec![self.found.best];
        Ok(self.pending.is_empty().then_some(Clusters { runs, ..self.found }))
    }
}
