//! A run's results as JSON and as text, and whether they meet the aim.

use std::time::Duration;

use serde_json::{Value, json};
use sidestep_data::report::rounded;

use super::Settings;
use super::daemon::Usage;
use super::tally::{DEADLINE, Tally};

/// The aim is missed if this share of commands is late.
const MAX_LATE_SHARE: f64 = 0.001;
/// A run is valid only if the host has steered this share of the ticks that were due.
const MIN_LOAD: f64 = 0.99;
/// Any job must also work for this share of the time. It is idle while its input travels.
const MIN_JOB_SHARE: f64 = 0.5;

pub struct Figures<'a> {
    pub settings: &'a Settings<'a>,
    pub tick: Duration,
    pub warm_up_ticks: u32,
    pub span: Duration,
    pub tally: &'a Tally,
    /// The daemon's, before and after, where the system tells.
    pub usage: Option<(Usage, Usage)>,
    /// The share of the time for which the job was taking steps, if there was one.
    pub job_share: Option<f64>,
}

impl Figures<'_> {
    fn readings_due(&self) -> u64 {
        (f64::from(self.settings.robots) * self.span.div_duration_f64(self.tick)).round() as u64
    }

    fn rate_hz(&self) -> f64 {
        self.tally.readings as f64 / f64::from(self.settings.robots) / self.span.as_secs_f64()
    }

    /// Robots that fall behind, or stand disarmed, would flatter the daemon.
    fn is_loaded(&self) -> bool {
        self.tally.host_ticks as f64 >= MIN_LOAD * self.readings_due() as f64
    }

    fn was_job_idle(&self) -> bool {
        self.job_share.is_some_and(|share| share < MIN_JOB_SHARE)
    }

    pub fn is_met(&self) -> bool {
        self.is_loaded() && !self.was_job_idle() && self.tally.late_share() < MAX_LATE_SHARE
    }

    pub fn json(&self, backend: &str) -> Value {
        let Self { settings, tally, usage, .. } = self;
        json!({
            "backend": backend,
            "robots": settings.robots,
            "seconds": settings.seconds,
            "warm_up_ticks": self.warm_up_ticks,
            "readings": tally.readings,
            "readings_due": self.readings_due(),
            "rate_hz": rounded(self.rate_hz()),
            "host_ticks": tally.host_ticks,
            "late": tally.late(),
            "missing": tally.missing(),
            "late_share": tally.late_share(),
            "latency_ms_p50": tally.latency_ms(0.5).map(rounded),
            "latency_ms_p99": tally.latency_ms(0.99).map(rounded),
            "latency_ms_max": tally.latency_ms(1.0).map(rounded),
            "rss_start_kib": usage.map(|(before, _)| before.rss_kib),
            "rss_end_kib": usage.map(|(_, after)| after.rss_kib),
            "daemon_cpu_share": usage.map(|(before, after)| rounded(after.cpu_share_since(before))),
            "job_share": self.job_share.map(rounded),
        })
    }

    pub fn text(&self, backend: &str) -> String {
        let Self { settings: Settings { robots, seconds, .. }, tally, warm_up_ticks, .. } = self;
        let Tally { readings, host_ticks, .. } = tally;
        let [p50, p99, max] = [0.5, 0.99, 1.0].map(|at| tally.latency_ms(at).unwrap_or(f64::NAN));
        let mut text = format!(
            "Served {robots} robots for {seconds} s on {backend}, with {:.3}% of commands late.\n  \
             late      {} of {readings}: {} missing, and the rest over {} ms\n  \
             latency   {p50:.2} ms (p99 {p99:.2} ms, at most {max:.2} ms), timed at the robot\n  \
             readings  {readings} of {} due, at {:.2} Hz, \
             after {warm_up_ticks} ticks of warm-up\n  \
             steered   {host_ticks} ticks by the host\n",
            100.0 * tally.late_share(),
            tally.late(),
            tally.missing(),
            DEADLINE.as_millis(),
            self.readings_due(),
            self.rate_hz(),
        );
        if let Some((before, after)) = self.usage {
            text += &format!(
                "  daemon    {:.0}% of a core; {} KiB at the start, and {} KiB at the end\n",
                100.0 * after.cpu_share_since(before),
                before.rss_kib,
                after.rss_kib
            );
        }
        if let Some(share) = self.job_share {
            text += &format!("  job       at work for {:.0}% of the time\n", 100.0 * share);
        }
        if self.was_job_idle() {
            text += "The job was mostly idle, so this run does not count: give it more to do.\n";
        }
        if !self.is_loaded() {
            text += "The robots fell behind or were not all driven, so this run does not count.\n";
        }
        text
    }
}
