//! `sidestep arm`, `stop`, `goal` and `status`, which talk to a running daemon.

use std::net::SocketAddr;

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value, json};
use sidestep_client::{Client, DEFAULT_ADDRESS, JobStatus, RobotStatus, Status};
use sidestep_data::report::{brief, rounded};
use sidestep_protocol::{Goal, Order, Point, State};

use crate::Aim;
use crate::flags::{Common, address, point};

/// A robot that has sent nothing for this long is shown as silent.
const SILENT_MS: u32 = 1000;
/// How near a goal usually counts as there.
pub const GOAL_RADIUS_M: f32 = 0.2;

#[derive(clap::Args)]
pub struct Daemon {
    /// Where the daemon listens
    #[arg(long, value_name = "ADDRESS", env = "SIDESTEP_DAEMON")]
    #[arg(default_value = DEFAULT_ADDRESS, value_parser = address)]
    via: SocketAddr,
}

#[derive(clap::Args)]
pub struct Target {
    /// The robot's number in `status`, if there are several
    #[arg(long, value_name = "N")]
    pub id: Option<u32>,
    #[command(flatten)]
    pub daemon: Daemon,
}

#[derive(clap::Args)]
pub struct GoalArgs {
    /// The place, in metres in the robot's odometry frame
    #[arg(value_name = "X,Y", allow_hyphen_values = true, value_parser = point)]
    #[arg(required_unless_present = "wander")]
    point: Option<Point>,
    /// How near counts as there
    #[arg(long, value_name = "METRES", default_value_t = GOAL_RADIUS_M)]
    within: f32,
    /// Keep moving, with no goal
    #[arg(long, conflicts_with = "point")]
    wander: bool,
    #[command(flatten)]
    target: Target,
}

impl Daemon {
    pub fn connect(&self) -> Result<Client> {
        Client::connect(self.via)
            .map_err(|error| anyhow!("{}: {error}; start one with `sidestep serve`", self.via))
    }
}

pub fn arm(target: &Target, common: &Common) -> Result<Aim> {
    give(target, Order::Arm, common)
}

pub fn stop(target: &Target, common: &Common) -> Result<Aim> {
    let mut client = target.daemon.connect()?;
    client.order(target.id, Order::Stop)?;
    // The stop is confirmed, even for a caller who cannot have the status.
    match client.status() {
        Ok(status) => show(status, target.id, common),
        Err(_) => common.print(&json!({}), "The stop is confirmed."),
    }
}

pub fn goal(args: &GoalArgs, common: &Common) -> Result<Aim> {
    let goal =
        args.point.map_or(Goal::Wander, |point| Goal::Reach { point, within_m: args.within });
    ensure!(goal.is_valid(), "--within must be a distance above 0");
    give(&args.target, Order::Goal(goal), common)
}

pub fn status(daemon: &Daemon, common: &Common) -> Result<Aim> {
    show(daemon.connect()?.status()?, None, common)
}

fn give(target: &Target, order: Order, common: &Common) -> Result<Aim> {
    let mut client = target.daemon.connect()?;
    client.order(target.id, order)?;
    show(client.status()?, target.id, common)
}

/// Prints the status of one robot, or of all, and that of the jobs.
pub fn show(mut status: Status, only: Option<u32>, common: &Common) -> Result<Aim> {
    status.robots.retain(|robot| only.is_none_or(|id| id == robot.id));
    let robots: Vec<Value> = status.robots.iter().map(to_json).collect();
    let jobs: Vec<Value> = status.jobs.iter().map(job_to_json).collect();
    let mut text: String =
        status.robots.iter().map(|robot| describe(robot, &status.backend)).collect();
    if robots.is_empty() {
        text += "The daemon is running, and no robot is connected.\n";
    }
    text.extend(status.jobs.iter().map(describe_job));
    text.extend(status.warnings.iter().map(|warning| format!("Warning: {warning}\n")));
    let Status { backend, warnings, .. } = status;
    let json = json!({ "backend": backend, "robots": robots, "jobs": jobs, "warnings": warnings });
    common.print(&json, &text)
}

fn to_json(robot: &RobotStatus) -> Value {
    let reading = robot.reading;
    let pose = reading.map(|reading| [reading.pose.x, reading.pose.y, reading.pose.yaw]);
    let goal = reading.and_then(|reading| reading.goal.point());
    json!({
        "id": robot.id,
        "name": robot.name.as_str(),
        "link": robot.link.as_str(),
        "state": reading.map(|reading| match reading.state {
            State::Idle => "idle",
            State::Driving => "driving",
            State::Arrived => "arrived",
            _ => "stopped",
        }),
        "detail": reading.map(|reading| reading.state.to_string()),
        "cut": reading.and_then(|reading| reading.cut).map(|cut| json!({
            "cause": cut.cause.name(),
            "detail": cut.to_string(),
            "place": ([cut.place.x, cut.place.y].map(rounded)),
        })),
        "pilot": reading.map(|reading| reading.pilot.to_string()),
        "rules": reading.map(|reading| format!("{:08x}", reading.rules)),
        "rules_are_kept": reading.map(|reading| reading.rules_are_kept),
        "pose": pose.map(|pose| pose.map(rounded)),
        "twist": reading.map(|reading| [reading.twist.v, reading.twist.w].map(rounded)),
        "goal": goal.map(|goal| [goal.x, goal.y].map(rounded)),
        "silent_ms": robot.silent_ms,
        "commands": robot.commands,
        "bad_frames": robot.bad_frames,
        "latency_us_p50": rounded(robot.latency_us_p50),
        "latency_us_p99": rounded(robot.latency_us_p99),
    })
}

fn describe(robot: &RobotStatus, backend: &str) -> String {
    let RobotStatus {
        id, name, link, commands, bad_frames, latency_us_p50, latency_us_p99, ..
    } = robot;
    let Some(reading) = robot.reading else {
        return format!("Robot {id} on {link}: nothing heard yet\n");
    };
    let silence = if robot.silent_ms > SILENT_MS {
        format!("silent for {} s; it was ", robot.silent_ms / 1000)
    } else {
        String::new()
    };
    let goal = match reading.goal {
        Goal::Reach { point, .. } => format!("{:.2}, {:.2}", point.x, point.y),
        Goal::Wander => "wander".into(),
        _ => "none; set one with `sidestep goal X,Y`".into(),
    };
    let rules = if reading.rules_are_kept { ", by the rules that the robot keeps" } else { "" };
    let cut = reading.cut.map_or(String::new(), |cut| format!("  cut for   {cut}\n"));
    let (pose, twist) = (reading.pose, reading.twist);
    format!(
        "Robot {id} ({name}) on {link}: {silence}{}\n  \
         at        {:.2}, {:.2}, facing {:.2} rad, moving at {:.2} m/s\n{cut}  \
         goal      {goal}\n  \
         pilot     {}{rules}\n  \
         commands  {commands} on {backend}, \
         in {latency_us_p50:.0} µs (p99 {latency_us_p99:.0} µs); {bad_frames} bad frames\n",
        reading.state, pose.x, pose.y, pose.yaw, twist.v, reading.pilot
    )
}

fn job_state(job: &JobStatus) -> &'static str {
    match (job.ahead, &job.progress) {
        (1.., _) => "queued",
        (0, None) => "starting",
        (0, Some(_)) => "running",
    }
}

fn job_to_json(job: &JobStatus) -> Value {
    let progress = job.progress.as_ref();
    json!({
        "id": job.id,
        "kind": job.kind.as_str(),
        "state": job_state(job),
        "done": progress.map(|progress| progress.done),
        "total": progress.and_then(|progress| progress.total),
        "figure": progress.and_then(|progress| progress.figure),
    })
}

fn describe_job(job: &JobStatus) -> String {
    let detail = job.progress.as_ref().map_or(String::new(), |progress| {
        if !progress.note.is_empty() {
            return format!("; {}", progress.note);
        }
        let total = progress.total.map_or(String::new(), |total| format!(" of {total}"));
        let figure =
            progress.figure.map_or(String::new(), |figure| format!(", at {}", brief(figure)));
        format!("; {}{total} done{figure}", progress.done)
    });
    format!("Job {} ({}): {}{detail}\n", job.id, job.kind, job_state(job))
}
