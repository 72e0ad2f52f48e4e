//! The second half of inference: from each term's level to the interval of centroids.
//!
//! One end of the interval is the least centroid among shapes that follow the upper bound up to a
//! switch point and the lower bound after it. Start from the lower bound and walk in from that
//! side, raising samples to the upper bound. Raising a sample helps just while it lies before the
//! centroid, so the walk ends where the two meet. The other end is the same walk from the other
//! side. Positions are counted in samples from where the walk starts.
//!
//! A tabulated output is walked a sample at a time. A linear one is walked a run at a time, with
//! sums in closed form, so its cost does not grow with the samples. Karnik-Mendel steps then find
//! the switch point within the last run.

use core::ops::{Add, Sub};

use crate::Estimate;
use crate::infer::Inference;
use crate::lanes::Lanes;
use crate::program::{Run, SLOTS_A_LAYER};

/// Karnik-Mendel steps leave out a sample that is this share of the range short of the centroid.
/// It exceeds the centroid's rounding, so a heavy sample cannot hold the centroid on itself.
const TIE: f32 = 4e-6;

/// The sum of some grades, and the sum of each times its position.
#[derive(Clone, Copy)]
struct Sums<F> {
    mass: F,
    moment: F,
}

impl<F: Add<Output = F>> Add for Sums<F> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { mass: self.mass + other.mass, moment: self.moment + other.moment }
    }
}

impl<F: Sub<Output = F>> Sub for Sums<F> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { mass: self.mass - other.mass, moment: self.moment - other.moment }
    }
}

impl<F: Copy + Add<Output = F> + Sub<Output = F> + core::ops::Mul<Output = F>> Sums<F> {
    /// The sums with `offset` added to every position.
    #[inline(always)]
    fn shifted(self, offset: F) -> Self {
        Self { moment: self.moment + self.mass * offset, ..self }
    }

    /// The sums with positions counted back from `last`.
    #[inline(always)]
    fn mirrored(self, last: F) -> Self {
        Self { moment: self.mass * last - self.moment, ..self }
    }
}

/// The grades `low + rise * i`, for each `i` below `samples`.
#[derive(Clone, Copy)]
struct Line<F> {
    low: F,
    rise: F,
    per_rise: F,
    samples: F,
}

impl<L: Lanes> Inference<'_, L> {
    /// The estimate of one output, once the rules have fired.
    #[inline(always)]
    pub fn reduce(&mut self, output: usize) -> Estimate<L::F> {
        let lanes = self.lanes;
        let [samples, first, count, tabulated] = self.program.outputs[output];
        let [min, max, step, default] = self.program.scales[output].map(f32::from_bits);
        let runs = &self.program.runs[first as usize..][..count as usize];
        let samples = samples as f32;

        let mut lower =
            if tabulated == 0 { self.linear_lower(runs) } else { self.tabulated_lower(runs) };
        let mut ends = [lanes.splat(default); 2];
        for (side, (origin, step)) in [(min, step), (max, -step)].into_iter().enumerate() {
            let (found, centroid) = if tabulated == 0 {
                self.walk_runs(runs, side == 1, lower, samples * TIE)
            } else {
                self.walk_samples(runs, side == 1, lower)
            };
            ends[side] = lanes.select(found, centroid * step + origin, ends[side]);
            lower = lower.mirrored(lanes.splat(samples - 1.0));
        }
        Estimate { value: (ends[0] + ends[1]) * 0.5, left: ends[0], right: ends[1] }
    }

    #[inline(always)]
    fn nothing(&self) -> Sums<L::F> {
        Sums { mass: self.lanes.splat(0.0), moment: self.lanes.splat(0.0) }
    }

    /// The sums of `line`, clipped at `level`.
    #[inline(always)]
    fn clipped(&self, line: Line<L::F>, level: L::F) -> Sums<L::F> {
        let under = self.lanes.count((level - line.low) * line.per_rise, line.samples);
        let positions = under * (under - 1.0) * 0.5;
        let all_positions = line.samples * (line.samples - 1.0) * 0.5;
        let climb = line.rise * positions;
        Sums {
            mass: line.low * under + climb + level * (line.samples - under),
            moment: line.low * positions
                + climb * (under * (2.0 / 3.0) - 1.0 / 3.0)
                + level * (all_positions - positions),
        }
    }

    /// What a layer adds to the higher ones before it: the part of its line between the highest
    /// level so far, `floor`, and its own. The first layer has no floor.
    #[inline(always)]
    fn band(&self, line: Line<L::F>, floor: Option<L::F>, level: L::F) -> (Sums<L::F>, L::F) {
        let Some(floor) = floor else { return (self.clipped(line, level), level) };
        let level = self.lanes.max(floor, level);
        (self.clipped(line, level) - self.clipped(line, floor), level)
    }

    /// The sums of one bound over a whole linear run.
    #[inline(always)]
    fn whole_run(&self, first: usize, count: usize, samples: f32, backward: bool) -> Sums<L::F> {
        let (lanes, program) = (self.lanes, self.program);
        let (mut sums, mut floor) = (self.nothing(), None);
        for (&slot, line) in program.layers[first..][..count].iter().zip(&program.lines[first..]) {
            let level = self.get(slot as usize);
            if L::LEN == 1 && !lanes.any(lanes.less(floor.unwrap_or(lanes.splat(0.0)), level)) {
                continue;
            }
            let [low, rise, per_rise, falls] = line.map(f32::from_bits);
            let line = Line {
                low: lanes.splat(low),
                rise: lanes.splat(rise),
                per_rise: lanes.splat(per_rise),
                samples: lanes.splat(samples),
            };
            let (band, level) = self.band(line, floor, level);
            let falls = (falls != 0.0) != backward;
            sums = sums + if falls { band.mirrored(lanes.splat(samples - 1.0)) } else { band };
            floor = Some(level);
        }
        sums
    }

    #[inline(always)]
    fn linear_lower(&self, runs: &[[u32; 4]]) -> Sums<L::F> {
        let (mut total, mut start) = (self.nothing(), 0.0);
        for run in runs {
            let run = Run::unpack(run);
            let samples = run.samples as f32;
            let sums = self.whole_run(run.first_layer + run.uppers, run.lowers, samples, false);
            total = total + sums.shifted(self.lanes.splat(start));
            start += samples;
        }
        total
    }

    /// Walks a linear output. Returns which rows have any shape at all, and their least centroid.
    #[inline(always)]
    fn walk_runs(
        &mut self,
        runs: &[[u32; 4]],
        backward: bool,
        mut total: Sums<L::F>,
        tie: f32,
    ) -> (L::Mask, L::F) {
        let lanes = self.lanes;
        let zero = lanes.splat(0.0);
        let mut walking = !lanes.less(zero, zero);
        // Of the run in which each row's walk ends: the sums before it and of it, and where it is.
        let (mut before, mut raised) =
            (Sums { mass: lanes.splat(1.0), moment: zero }, self.nothing());
        let (mut last_start, mut last_samples) = (zero, zero);
        let mut start = 0.0;
        for index in 0..runs.len() {
            let run = Run::unpack(&runs[if backward { runs.len() - 1 - index } else { index }]);
            let samples = run.samples as f32;
            let gain = self.whole_run(run.first_layer, run.uppers, samples, backward)
                - self.whole_run(run.first_layer + run.uppers, run.lowers, samples, backward);
            let after = total + gain.shifted(lanes.splat(start));
            let ends = walking & lanes.less(after.moment, after.mass * (start + samples));
            if lanes.any(ends) {
                before = self.choose(ends, total.shifted(lanes.splat(-start)), before);
                raised = self.choose(ends, gain, raised);
                last_start = lanes.select(ends, lanes.splat(start), last_start);
                last_samples = lanes.select(ends, lanes.splat(samples), last_samples);
                self.remember(ends, run, backward);
                walking = walking & !ends;
                if !lanes.any(walking) {
                    break;
                }
            }
            total = after;
            start += samples;
        }
        (!walking, last_start + self.refine(before, raised, last_samples, tie))
    }

    #[inline(always)]
    fn choose(&self, mask: L::Mask, yes: Sums<L::F>, no: Sums<L::F>) -> Sums<L::F> {
        Sums {
            mass: self.lanes.select(mask, yes.mass, no.mass),
            moment: self.lanes.select(mask, yes.moment, no.moment),
        }
    }

    /// The first scratch slot of a remembered layer of the upper (0) or lower (1) bound.
    #[inline(always)]
    fn remembered(&self, bound: usize, layer: usize) -> usize {
        self.program.grade_slots() + (bound * self.program.depth + layer) * SLOTS_A_LAYER
    }

    /// Copies `run`'s layers to scratch for the rows in `mask`, so that rows whose walks end in
    /// different runs can be refined together. Layers of level 0 fill the spare places.
    #[inline(always)]
    fn remember(&mut self, mask: L::Mask, run: Run, backward: bool) {
        let (lanes, program) = (self.lanes, self.program);
        let bounds = [(run.first_layer, run.uppers), (run.first_layer + run.uppers, run.lowers)];
        for (bound, (first, count)) in bounds.into_iter().enumerate() {
            for layer in 0..program.depth {
                let mut values = [lanes.splat(0.0); SLOTS_A_LAYER];
                if layer < count {
                    let [low, rise, per_rise, falls] =
                        program.lines[first + layer].map(f32::from_bits);
                    values = [
                        lanes.splat(low),
                        lanes.splat(rise),
                        lanes.splat(per_rise),
                        lanes.splat(f32::from((falls != 0.0) != backward)),
                        self.get(program.layers[first + layer] as usize),
                    ];
                }
                for (slot, value) in (self.remembered(bound, layer)..).zip(values) {
                    self.set(slot, lanes.select(mask, value, self.get(slot)));
                }
            }
        }
    }

    /// The sums of one bound over the first `taken` of the remembered run's `samples`.
    #[inline(always)]
    fn part_of_run(&self, bound: usize, taken: L::F, samples: L::F) -> Sums<L::F> {
        let lanes = self.lanes;
        let (mut sums, mut floor) = (self.nothing(), None);
        for layer in 0..self.program.depth {
            let slot = self.remembered(bound, layer);
            let (low, rise, per_rise) = (self.get(slot), self.get(slot + 1), self.get(slot + 2));
            let falls = lanes.less(lanes.splat(0.0), self.get(slot + 3));
            let low = lanes.select(falls, low + rise * (samples - taken), low);
            let line = Line { low, rise, per_rise, samples: taken };
            let (band, level) = self.band(line, floor, self.get(slot + 4));
            sums = sums + self.choose(falls, band.mirrored(taken - 1.0), band);
            floor = Some(level);
        }
        sums
    }

    /// The least centroid with a switch point in the remembered run, counted from its start.
    #[inline(always)]
    fn refine(&self, before: Sums<L::F>, raised: Sums<L::F>, samples: L::F, tie: f32) -> L::F {
        let lanes = self.lanes;
        let mut centroid = (before.moment + raised.moment) / (before.mass + raised.mass);
        let mut taken = samples;
        loop {
            let helping = lanes.count(centroid - tie, taken);
            let moved = lanes.less(helping, taken);
            if !lanes.any(moved) {
                return centroid;
            }
            taken = helping;
            let sums = before
                + (self.part_of_run(0, taken, samples) - self.part_of_run(1, taken, samples));
            let better = lanes.less(lanes.splat(0.0), sums.mass)
                & lanes.less(sums.moment, sums.mass * centroid);
            centroid = lanes.select(moved & better, sums.moment / sums.mass, centroid);
        }
    }

    /// The grade of one bound at one sample of a tabulated run, from its layers `from` to `to`.
    #[inline(always)]
    fn tabulated(&self, run: Run, sample: usize, from: usize, to: usize) -> L::F {
        let (lanes, program) = (self.lanes, self.program);
        let row = &program.table[run.table_offset + sample * (run.uppers + run.lowers)..][from..to];
        let mut grade = lanes.splat(0.0);
        for (&bits, &slot) in row.iter().zip(&program.layers[run.first_layer + from..]) {
            grade = lanes
                .max(grade, lanes.min(self.get(slot as usize), lanes.splat(f32::from_bits(bits))));
        }
        grade
    }

    #[inline(always)]
    fn tabulated_lower(&self, runs: &[[u32; 4]]) -> Sums<L::F> {
        let (mut total, mut start) = (self.nothing(), 0.0);
        for run in runs {
            let run = Run::unpack(run);
            let mut sums = self.nothing();
            for sample in 0..run.samples {
                let grade = self.tabulated(run, sample, run.uppers, run.uppers + run.lowers);
                sums = sums + Sums { mass: grade, moment: grade * (start + sample as f32) };
            }
            total = total + sums;
            start += run.samples as f32;
        }
        total
    }

    /// Walks a tabulated output. Returns what [`Self::walk_runs`] does.
    #[inline(always)]
    fn walk_samples(
        &self,
        runs: &[[u32; 4]],
        backward: bool,
        mut total: Sums<L::F>,
    ) -> (L::Mask, L::F) {
        let lanes = self.lanes;
        let zero = lanes.splat(0.0);
        let mut walking = !lanes.less(zero, zero);
        let mut position = 0.0;
        for index in 0..runs.len() {
            let run = Run::unpack(&runs[if backward { runs.len() - 1 - index } else { index }]);
            // Summing each run apart keeps the rounding of thousands of samples small.
            let mut sums = self.nothing();
            for step in 0..run.samples {
                let sample = if backward { run.samples - 1 - step } else { step };
                let gain = self.tabulated(run, sample, 0, run.uppers)
                    - self.tabulated(run, sample, run.uppers, run.uppers + run.lowers);
                let gain = lanes.select(walking, gain, zero);
                sums = sums + Sums { mass: gain, moment: gain * position };
                position += 1.0;
                let after = total + sums;
                walking = walking & !lanes.less(after.moment, after.mass * position);
            }
            total = total + sums;
            if !lanes.any(walking) {
                break;
            }
        }
        (!walking, total.moment / total.mass)
    }
}
