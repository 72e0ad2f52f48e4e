//! Rollouts through a scene, one in each lane. The caller supplies the wanted velocity on each step.
//!
//! [`guard`] models what the guard would allow, [`sensing`] what the rules would advise, and [`critics`]
//! what it all costs. Each file has a twin in CUDA beside it, operation for operation.

mod critics;
mod guard;
mod sensing;

use fearless_simd::prelude::*;
use sidestep_steer::BRAKING_SHARE;

pub(crate) use self::guard::*;
#[cfg(feature = "cuda")]
pub(crate) use self::{critics::*, sensing::*};
use crate::lanes::{Floats, Frames, Mask, Points, Twists};
use crate::scene::{Guidance, Scene};

/// The size of one tick's look-ahead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Work {
    /// How many variants of the policy are tried. It is clamped from 1 to [`Self::MAX`].
    pub rollouts: usize,
    /// The steps of each rollout, clamped likewise. No step is shorter than a tick.
    pub steps: u32,
}

impl Work {
    /// What one core does in under a millisecond, and is enough to drive well.
    pub const USUAL: Self = Self { rollouts: 256, steps: 20 };
    /// The limits, which bound the memory.
    pub const MAX: Self = Self { rollouts: 1 << 16, steps: 200 };
}

/// The steps of a rollout. The first is one tick, since its command is the one that is sent.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Steps {
    pub count: u32,
    pub first_s: f32,
    pub later_s: f32,
}

impl Steps {
    pub fn new(tick_s: f32, horizon_s: f32, count: u32) -> Self {
        let count = count.clamp(1, Work::MAX.steps);
        Self { count, first_s: tick_s, later_s: tick_s.max(horizon_s / count as f32) }
    }

    pub fn seconds(self) -> impl Iterator<Item = f32> {
        (0..self.count).map(move |step| if step == 0 { self.first_s } else { self.later_s })
    }

    pub fn horizon_s(self) -> f32 {
        self.first_s + self.later_s * self.count.saturating_sub(1) as f32
    }
}

/// One rollout's result. The layout matches the kernel's `Outcome`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub(crate) struct Outcome {
    pub cost_m: f32,
    /// The speed and turn rate of its first command.
    pub command: [f32; 2],
}

pub(crate) struct Rollout<'a, S: Simd> {
    simd: S,
    pub scene: &'a Scene,
    /// How many of the field's hops ahead each aims.
    hops: Floats<S>,
    /// How many steps have been taken.
    step: u32,
    pub time_s: f32,
    pub body: Frames<S>,
    pub twist: Twists<S>,
    guidance: Guidance<S>,
    gap_m: Floats<S>,
    /// One that has arrived goes on with the others, but its costs no longer change.
    pub has_arrived: Mask<S>,
    /// The integral over time of the cost to go, and the sum of all other costs.
    to_go_ms: Floats<S>,
    extra_m: Floats<S>,
}

impl<'a, S: Simd> Rollout<'a, S> {
    /// Rollouts from the scene's start, which aim `hops` along the route.
    #[inline(always)]
    pub fn new(scene: &'a Scene, hops: Floats<S>) -> Self {
        let (simd, body) = (hops.simd, Frames::splat(hops.simd, scene.start.body));
        Self {
            simd,
            scene,
            hops,
            step: 0,
            time_s: 0.0,
            body,
            twist: Twists::splat(simd, scene.start.twist),
            guidance: scene.guidance(body.origin, hops),
            gap_m: scene.gaps_m(body, Floats::splat(simd, scene.model.close_m)),
            has_arrived: Mask::splat(simd, false),
            to_go_ms: Floats::splat(simd, 0.0),
            extra_m: Floats::splat(simd, 0.0),
        }
    }

    /// The bearing of the aim point.
    #[inline(always)]
    pub fn aim_rad(&self) -> Floats<S> {
        self.body.to_inner(self.guidance.aim).bearing()
    }

    #[inline(always)]
    fn goal_m(&self) -> Floats<S> {
        (Points::splat(self.simd, self.scene.goal.point) - self.body.origin).norm()
    }

    /// The maximum speed from which it can stop at the goal, up to the cruise speed.
    #[inline(always)]
    pub fn speed_limit(&self) -> Floats<S> {
        let model = &self.scene.model;
        (self.goal_m() * (2.0 * BRAKING_SHARE * model.base.acceleration.v))
            .sqrt()
            .min(model.cruise_speed)
    }

    /// Obeys `command` for `seconds`, which are those of the forecast's next step.
    #[inline(always)]
    pub fn advance(&mut self, command: Twists<S>, seconds: f32) {
        let (scene, last) = (self.scene, self.twist);
        let mean = Twists { v: (last.v + command.v) * 0.5, w: (last.w + command.w) * 0.5 };
        self.body = self.body.then(mean.arc(Floats::splat(self.simd, seconds)));
        (self.twist, self.time_s) = (command, self.time_s + seconds);
        self.gap_m = scene.gaps_m(self.body, Floats::splat(self.simd, scene.model.close_m));
        self.guidance = scene.guidance(self.body.origin, self.hops);

        let extra_m = self.extra_m + self.step_cost_m(last, seconds);
        let to_go_ms = self.to_go_ms + self.guidance.cost_m * seconds;
        self.extra_m = self.has_arrived.select(self.extra_m, extra_m);
        self.to_go_ms = self.has_arrived.select(self.to_go_ms, to_go_ms);
        self.has_arrived |= self.goal_m().simd_le(scene.goal.within_m);
        self.step += 1;
    }
}
