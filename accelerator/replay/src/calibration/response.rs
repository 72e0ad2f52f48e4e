//! How a base's speed follows its commands: a delay, then a first-order lag, then a limit on braking.
//!
//! Each choice of those on a grid is simulated over the log's commands. The one whose distances are
//! nearest to the odometry's wins.

use sidestep_navigation::chord;
use sidestep_protocol::{Base, Pose, Robot, Twist};

const STEP_S: f64 = 0.01;
/// Distances are compared over this many steps.
const SPAN_STEPS: usize = 10;
const LAGS_S: [f32; 14] =
    [0.0, 0.01, 0.02, 0.03, 0.04, 0.05, 0.06, 0.08, 0.1, 0.125, 0.15, 0.2, 0.3, 0.4];
/// The limits that are tried, in twentieths of the hardest braking that was asked for.
const BRAKING_STEPS: u8 = 20;
/// A limit counts only if it leaves under this share of the error.
const BRAKING_GAIN: f32 = 0.7;
/// A command stands for this long. The changes of speed must come to this many m/s.
const MAX_COMMAND_AGE_S: f64 = 0.5;
const MIN_CHANGES: f32 = 0.5;

/// What a log has, with its times.
#[derive(Default)]
pub(super) struct Signals {
    pub commands: Vec<(f64, Twist)>,
    pub odometry: Vec<(f64, Pose)>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Response {
    pub delay_ticks: u8,
    pub lag_s: f32,
    /// The hardest braking that it can do, if it was asked for more, and the hardest that was asked for.
    pub braking: Option<f32>,
    pub asked_braking: f32,
}

/// A sum over time, at each step from `start_s` on.
pub(super) struct Integral {
    start_s: f64,
    sums: Vec<f64>,
}

impl Integral {
    pub fn at(&self, time_s: f64) -> f64 {
        let steps = ((time_s - self.start_s) / STEP_S).clamp(0.0, (self.sums.len() - 1) as f64);
        let (step, share) = (steps as usize, steps.fract());
        self.sums[step]
            + share * (self.sums.get(step + 1).unwrap_or(&self.sums[step]) - self.sums[step])
    }
}

impl Signals {
    fn start_s(&self) -> f64 {
        self.odometry[0].0
    }

    /// The command that stands in the middle of each step.
    fn held(&self) -> Vec<Twist> {
        let steps = ((self.odometry[self.odometry.len() - 1].0 - self.start_s()) / STEP_S).min(1e6)
            as usize;
        let (mut commands, mut last) = (self.commands.iter().peekable(), None);
        let held = |step: usize| {
            let time_s = self.start_s() + (step as f64 + 0.5) * STEP_S;
            while let Some(command) = commands.next_if(|&&(then_s, _)| then_s <= time_s) {
                last = Some(*command);
            }
            last.filter(|&(then_s, _)| time_s - then_s < MAX_COMMAND_AGE_S).unwrap_or_default().1
        };
        (0..steps).map(held).collect()
    }

    /// The odometry's times at least a span apart, and the distance that it counts from each to the next.
    fn spans(&self) -> Vec<([f64; 2], f32)> {
        let (mut spans, mut from_s, mut sum_m) = (Vec::new(), self.start_s(), 0.0);
        for &[(_, one), (time_s, next)] in self.odometry.array_windows() {
            sum_m += chord(Pose::between(one, next)).x;
            if time_s - from_s >= (SPAN_STEPS as f64 - 0.5) * STEP_S {
                spans.push(([from_s, time_s], std::mem::take(&mut sum_m)));
                from_s = time_s;
            }
        }
        spans
    }
}

impl Response {
    /// That of `robot`, unless its speed was hardly ever changed.
    pub fn of(signals: &Signals, robot: &Robot) -> Option<Self> {
        let (speeds, spans) =
            (Vec::from_iter(signals.held().iter().map(|it| it.v)), signals.spans());
        let changes = speeds.array_windows().map(|[one, next]| (next - one).abs()).sum::<f32>();
        let span_s = (SPAN_STEPS as f64 * STEP_S) as f32;
        let falls =
            speeds.windows(SPAN_STEPS + 1).map(|it| (it[0].abs() - it[SPAN_STEPS].abs()) / span_s);
        let asked_braking = falls.fold(0.0, f32::max);
        if changes < MIN_CHANGES || spans.iter().all(|&(_, metres)| metres == 0.0) {
            return None;
        }
        // The odometry's own scale is fitted too, so that it does not pass for a lag.
        let error = |response: &Self| {
            let distance =
                response.follow(&speeds, signals.start_s(), robot, robot.base.acceleration.v);
            let [mut pp, mut po, mut oo] = [0.0; 3];
            for &([from_s, to_s], counted_m) in &spans {
                let (predicted, counted) =
                    (distance.at(to_s) - distance.at(from_s), f64::from(counted_m));
                [pp, po, oo] =
                    [pp + predicted * predicted, po + predicted * counted, oo + counted * counted];
            }
            (oo - po * po / pp.max(1e-9)) as f32
        };
        let best = |limits: &[Option<f32>]| {
            let delays = limits.iter().flat_map(|&braking| {
                (0..=Base::MAX_DELAY_TICKS as u8).map(move |it| (it, braking))
            });
            let all = delays.flat_map(|(delay_ticks, braking)| {
                LAGS_S.map(|lag_s| Self { delay_ticks, lag_s, braking, asked_braking })
            });
            all.map(|response| (error(&response), response))
                .min_by(|one, other| one.0.total_cmp(&other.0))
        };
        let limits = (2..BRAKING_STEPS)
            .map(|step| Some(asked_braking * f32::from(step) / f32::from(BRAKING_STEPS)));
        let ((free_error, free), (error, limited)) =
            (best(&[None])?, best(&Vec::from_iter(limits))?);
        let is_weak = limited.braking.is_some_and(|braking| braking < robot.base.acceleration.v);
        Some(if is_weak && error < BRAKING_GAIN * free_error { limited } else { free })
    }

    /// The turn that the base's wheels would make if they followed the commands so.
    pub fn commanded_turn(&self, signals: &Signals, robot: &Robot) -> Integral {
        let rates = Vec::from_iter(signals.held().iter().map(|it| it.w));
        Self { braking: None, ..*self }.follow(
            &rates,
            signals.start_s(),
            robot,
            robot.base.acceleration.w,
        )
    }

    /// The integral of the answer to `commands`, of a base that speeds up by at most `rate`.
    fn follow(&self, commands: &[f32], start_s: f64, robot: &Robot, rate: f32) -> Integral {
        let (step_s, delay) =
            (STEP_S as f32, f64::from(self.delay_ticks) * f64::from(robot.tick_s()) / STEP_S);
        let (kept, mut lagging, mut speed, mut sum) =
            (self.lag_s / (self.lag_s + step_s), 0.0, 0.0_f32, 0.0);
        let delayed = std::iter::repeat_n(&0.0, delay.round() as usize).chain(commands);
        let sums = delayed.map(|&command| {
            lagging = command + (lagging - command) * kept;
            let limit =
                step_s * self.braking.filter(|_| speed * (lagging - speed) < 0.0).unwrap_or(rate);
            let change = (lagging - speed).clamp(-limit, limit);
            sum += f64::from((speed + change - change * change.abs() / (2.0 * limit)) * step_s);
            speed += change;
            sum
        });
        Integral { start_s, sums: [0.0].into_iter().chain(sums).collect() }
    }
}
