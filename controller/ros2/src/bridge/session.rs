//! One boot of the controller: its sensor data, its ticks, and which of its commands are published.

use sidestep_controller::{Controller, RuleMemory, Setup, SetupError};
use sidestep_protocol::{Goal, Range, Reading, Refusal, Robot, Scan, Source, State, Twist};
use sidestep_ros_messages::{Diagnostics, Echo, LaserScan, Message, Mount, Report, Rig};

use super::clock::Clock;
use super::extrapolator::{Extrapolator, Odom};
use super::filter::Filter;
use super::scan_heading::{Correction, ScanHeading};
use crate::Duty;

/// The host is in this process, so whole scans always fit.
const BAUD: u32 = 10_000_000;
/// Zero is published for this long after a drive. The topic is then left to others, such as a
/// joystick.
const HOLD_MS: i64 = 1000;
/// Simulated time may advance by several ticks at once. Up to this many are run to catch up, or
/// commands would change more slowly than the guard plans.
const MAX_TICKS_AT_ONCE: i64 = 4;
const LOG_INTERVAL_MS: i64 = 1000;

/// A lidar's newest scan, which waits for the odometry that comes before the next tick.
struct PendingScan {
    first_rad: f32,
    step_rad: f32,
    ranges: Vec<Range>,
    /// When its first and its last beam were taken.
    taken_ms: [i64; 2],
}

pub(super) struct Session {
    pub controller: Box<Controller>,
    extrapolator: Extrapolator,
    /// Until a gyro is heard.
    pub scan_heading: Option<ScanHeading>,
    rig: Rig,
    pending: [Option<PendingScan>; Robot::MAX_SENSORS],
    diagnostics: Diagnostics,
    pub reports: Vec<Report>,
    filter: Option<Filter>,
    is_shadow: bool,
    tick_ms: i64,
    sensor_timeout_ms: i64,
    began_ms: i64,
    due_ms: i64,
    /// When it last drove, and when it last logged a shadow command.
    drove_ms: Option<i64>,
    shown_ms: i64,
    /// The latency of the last range.
    lag_ms: i64,
    /// Whether it has ever had fresh data. Until then it is silent, since it could not be armed.
    pub is_ready: bool,
    has_hinted: bool,
    outgoing: Vec<u8>,
}

impl Session {
    pub fn new(rig: Rig, duty: &Duty, odom: Odom, boot: u32) -> Result<Self, SetupError> {
        let robot = rig.robot();
        let mut setup = Setup::new(robot.clone(), &duty.rules, boot);
        (setup.start, setup.is_obeyed, setup.robot.link.baud) = (odom.pose, !duty.is_shadow, BAUD);
        // For a stop to arrive within the timeout, one tick must detect it and one deliver it.
        let min_timeout_ms = robot.sensor.period_ms() + robot.tick_ms;
        setup.robot.sensor_timeout_ms =
            robot.sensor_timeout_ms.saturating_sub(2 * robot.tick_ms).max(min_timeout_ms);
        let mut controller = Box::new(Controller::new(&setup, RuleMemory::new())?);
        if duty.is_shadow || duty.input.is_some() {
            controller.set_goal(Goal::Wander);
        }
        let mut diagnostics = Diagnostics::default();
        diagnostics.topics = (0..robot.sensors().count()).map(|index| rig.topics(index)).collect();
        Ok(Self {
            controller,
            extrapolator: Extrapolator::new(robot, odom),
            scan_heading: Some(ScanHeading::new(robot)),
            pending: Default::default(),
            diagnostics,
            reports: Vec::new(),
            filter: duty.input.as_ref().map(|_| Filter::new(robot.link.timeout_ms)),
            is_shadow: duty.is_shadow,
            tick_ms: robot.tick_ms.into(),
            sensor_timeout_ms: setup.robot.sensor_timeout_ms.into(),
            began_ms: odom.taken_ms,
            due_ms: odom.taken_ms,
            drove_ms: None,
            shown_ms: odom.taken_ms,
            lag_ms: 0,
            is_ready: false,
            has_hinted: false,
            outgoing: Vec::new(),
            rig,
        })
    }

    /// Takes odometry. Returns false, and ignores it, if it has jumped.
    pub fn handle_odometry(&mut self, odom: Odom) -> bool {
        self.extrapolator.follow(odom, &mut self.controller)
    }

    /// Takes a command to filter, or the ranges of a `source` that tf puts at `mount`.
    pub fn handle_message(
        &mut self,
        message: Message,
        source: Option<usize>,
        mount: Option<Mount>,
        clock: &Clock,
    ) {
        let now_ms = clock.now_ms();
        match (message, source, &mut self.filter) {
            (Message::Scan { header, step_s, scan }, Some(source), _) => {
                let first_ms = clock.taken_ms(header.stamp);
                let span_ms = 1e3 * step_s.max(0.0) * scan.metres.len().saturating_sub(1) as f32;
                if self.is_fresh(now_ms - first_ms) {
                    let last_ms = first_ms.saturating_add(span_ms as i64).min(now_ms.max(first_ms));
                    self.hold(source, mount, scan, [first_ms, last_ms]);
                }
            }
            (Message::Echo { header, reach, metres, .. }, Some(source), _) => {
                let taken_ms = clock.taken_ms(header.stamp);
                if let Some(Echo { ranger, range, .. }) =
                    self.rig.echo(source, mount, reach, metres)
                    && self.is_fresh(now_ms - taken_ms)
                {
                    self.controller.handle_echo(ranger, range, taken_ms as u32);
                }
            }
            (Message::Command(twist), _, Some(filter)) => filter.handle_input(twist, now_ms),
            (Message::SidewaysCommand(_), _, Some(filter)) => filter.refuse_sideways(now_ms),
            _ => {}
        }
    }

    /// Keeps a scan for the next tick. `taken_ms` are the times of its first and its last beam.
    fn hold(&mut self, source: usize, mount: Option<Mount>, scan: LaserScan, taken_ms: [i64; 2]) {
        let Some(sweep) = self.rig.scan(source, mount, scan) else { return };
        let Scan { first_rad, step_rad, ranges } = sweep.scan;
        let middle_ms = taken_ms[0].midpoint(taken_ms[1]);
        let taken_ms = if sweep.is_binned { [middle_ms; 2] } else { taken_ms };
        self.pending[sweep.beams.lidar] =
            Some(PendingScan { first_rad, step_rad, ranges: ranges.into(), taken_ms });
    }

    /// Takes the gyro's turn rate, by which the controller checks the base's bounds.
    pub fn handle_gyro(&mut self, rate: f32, taken_ms: i64) {
        self.controller.handle_gyro(rate, taken_ms as u32);
    }

    /// Checks a range's latency. A stale one could seem fresh on the controller's wrapping clock.
    fn is_fresh(&mut self, lag_ms: i64) -> bool {
        self.lag_ms = lag_ms;
        lag_ms <= self.sensor_timeout_ms
    }

    pub fn handle_bytes(&mut self, bytes: &[u8], now_ms: i64) {
        if self.is_ready {
            let filtered = self.filter.as_mut().map(|filter| filter.filter_frames(bytes));
            self.receive(filtered.as_deref().unwrap_or(bytes), now_ms);
        }
    }

    fn receive(&mut self, bytes: &[u8], now_ms: i64) {
        self.controller.handle_bytes(bytes, now_ms as u32, |_| Err(Refusal::Unsupported));
    }

    /// Matches a scan that waits for a tick that is due. Returns the turn that odometry has missed.
    pub fn match_scan(&mut self, now_ms: i64) -> Option<f32> {
        let PendingScan { first_rad, step_rad, ref ranges, taken_ms } =
            *self.pending[0].as_ref().filter(|_| now_ms >= self.due_ms)?;
        let (sensor, scan) = (&self.rig.robot().sensor, Scan { first_rad, step_rad, ranges });
        let Correction { turn_rad, doubt_rad } =
            self.scan_heading.as_mut()?.handle_scan(sensor, scan, taken_ms)?;
        self.controller.doubt_heading(doubt_rad);
        (turn_rad != 0.0).then_some(turn_rad)
    }

    /// Runs the ticks that are due, and returns the velocity to publish, if any.
    pub fn poll_command(&mut self, now_ms: i64, is_simulated: bool) -> Option<Twist> {
        let late_ms = Some(now_ms - self.due_ms).filter(|&late_ms| late_ms >= 0)?;
        let due = 1 + late_ms / self.tick_ms;
        // On wall time, a burst of ticks would ramp the speed faster than the base can follow.
        let (ticks, keeps_schedule) = match is_simulated {
            true => (due.min(MAX_TICKS_AT_ONCE), true),
            false => (1, late_ms <= self.tick_ms / 2),
        };
        self.due_ms =
            if keeps_schedule { self.due_ms + due * self.tick_ms } else { now_ms + self.tick_ms };
        (0..ticks).for_each(|_| self.tick(now_ms));

        let Reading { state, source, applied, .. } = *self.controller.reading();
        let is_wanted = self.filter.as_ref().is_none_or(|filter| filter.input(now_ms).is_some());
        if state == State::Driving && is_wanted || applied != Twist::ZERO {
            self.drove_ms = Some(now_ms);
        }
        // The guard also plans for an immediate stop, which is what a disarmed robot is sent.
        let is_foreign = self.filter.is_some() && source == Source::Onboard;
        let twist =
            if matches!(state, State::Stopped(_)) || is_foreign { Twist::ZERO } else { applied };
        self.drove_ms.filter(|drove_ms| now_ms - drove_ms <= HOLD_MS)?;
        self.show(twist, now_ms);
        Some(twist)
    }

    fn tick(&mut self, now_ms: i64) {
        for (lidar, pending) in self.pending.iter_mut().enumerate() {
            if let Some(PendingScan { first_rad, step_rad, ranges, taken_ms }) = pending.take() {
                let scan = Scan { first_rad, step_rad, ranges: &ranges };
                self.controller.handle_scan_of(lidar, scan, taken_ms.map(|time_ms| time_ms as u32));
            }
        }
        self.extrapolator.place(&mut self.controller, now_ms);
        if let Some(filter) = &self.filter {
            self.receive(&filter.command(self.controller.reading().stamp, now_ms), now_ms);
        }
        self.controller.tick(now_ms as u32);
        let reading = *self.controller.reading();
        if self.filter.as_mut().is_some_and(|filter| filter.should_resume(&reading, now_ms))
            && self.controller.arm(now_ms as u32)
        {
            log::info!("the topics are back and the robot is at rest, so it is armed again");
        }
        self.is_ready |= reading.sensor_age_ms.is_some();
        if self.is_ready {
            self.diagnostics.is_refusing =
                self.filter.as_ref().is_some_and(|it| it.is_refusing(now_ms));
            self.reports.extend(self.diagnostics.handle_tick(&reading));
            if let Some(suspect) = self.rig.suspect_no_return().filter(|_| !self.has_hinted) {
                self.has_hinted = true;
                log::warn!("{suspect}");
            }
        }
        while let Some(frame) = self.controller.poll_transmit().filter(|_| self.is_ready) {
            self.outgoing.extend_from_slice(&frame);
        }
    }

    fn show(&mut self, Twist { v, w }: Twist, now_ms: i64) {
        if self.is_shadow && now_ms - self.shown_ms >= LOG_INTERVAL_MS {
            self.shown_ms = now_ms;
            let cut = self.controller.reading().cut;
            let cut = cut.map_or(String::new(), |cut| format!(", as cut for {cut}"));
            log::info!("it would send {v:+.2} m/s and {w:+.2} rad/s{cut}");
        }
    }

    pub fn poll_transmit(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.outgoing)
    }

    /// Why it is not ready, unless that may only be because it is new.
    pub fn explain_wait(&self, now_ms: i64) -> Option<String> {
        if self.lag_ms > self.sensor_timeout_ms {
            let lag_s = 1e-3 * self.lag_ms as f64;
            return Some(format!(
                "by their stamps, ranges come {lag_s:.1} s late: check their driver's clock"
            ));
        }
        let silence = "a sensor has fallen silent, or gives no valid range";
        (now_ms - self.began_ms > self.sensor_timeout_ms)
            .then(|| self.rig.suspect_no_return().map_or(silence.into(), |it| it.to_string()))
    }
}
