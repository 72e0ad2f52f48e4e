//! `sidestep arm`, `stop`, `goal`, `locate` and `status`, which talk to a running daemon.

use std::ffi::OsString;
use std::net::SocketAddr;

use anyhow::{Result, anyhow};
use serde_json::{Value, json};
use sidestep_client::{Client, DEFAULT_ADDRESS, Ending, JobStatus, RobotStatus, Status};
use sidestep_data::report::{Report, brief, rounded};
use sidestep_protocol::{Goal, Order, Pose, State, Waypoint};

use crate::Aim;
use crate::flags::{Common, address, mission, pose, waypoint};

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
    /// The places in turn, in metres in the world's frame, each perhaps with a heading in radians
    #[arg(value_name = "X,Y[,YAW]", value_parser = waypoint, required_unless_present = "wander")]
    waypoints: Vec<Waypoint>,
    /// Wait until the mission ends, and exit with 1 unless it has reached them all
    #[arg(long, conflicts_with = "wander")]
    wait: bool,
    /// Go round them again and again
    #[arg(long = "loop", conflicts_with = "wander")]
    is_loop: bool,
    /// How near counts as there
    #[arg(long, value_name = "METRES", default_value_t = GOAL_RADIUS_M)]
    within: f32,
    /// Keep moving, with no goal
    #[arg(long, conflicts_with = "waypoints")]
    wander: bool,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
pub struct LocateArgs {
    /// Where it is, in metres and radians [default: it looks for itself on the daemon's map]
    #[arg(value_name = "X,Y,YAW", allow_hyphen_values = true, value_parser = pose)]
    pose: Option<Pose>,
    #[command(flatten)]
    target: Target,
}

/// The command line, with a space before each of `goal`'s places that would pass for a flag, such as `-1,2`.
pub fn shield_places(mut words: Vec<OsString>) -> Vec<OsString> {
    for word in words.iter_mut().skip_while(|word| *word != "goal") {
        if let Some(place) = word.to_str().filter(|it| it.starts_with('-') && waypoint(it).is_ok())
        {
            *word = format!(" {place}").into();
        }
    }
    words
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
    if args.wander {
        return give(&args.target, Order::Goal(Goal::Wander), common);
    }
    let order = Order::Mission(mission(&args.waypoints, args.within, args.is_loop)?);
    if !args.wait {
        return give(&args.target, order, common);
    }
    let (mut client, id) = (args.target.daemon.connect()?, args.target.id);
    client.order(id, order)?;
    let outcome = client.wait(id)?;
    let (mut json, text) = describe_all(client.status()?, id);
    json["outcome"] = outcome.to_string().into();
    let ending = match outcome {
        Ending::Reached => "Reached the goal.",
        Ending::Unreachable => "Gave up on a goal that it cannot reach.",
        Ending::Lost => "Got lost, and cannot claim its goal.",
        Ending::Replaced => "Another order has replaced the mission.",
        _ => "The robot is stopped or silent, so the mission cannot go on.",
    };
    common.report(Report::new(json, format!("{ending}\n{text}")).met_if(outcome == Ending::Reached))
}

pub fn locate(args: &LocateArgs, common: &Common) -> Result<Aim> {
    give(&args.target, Order::Locate(args.pose), common)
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
pub fn show(status: Status, only: Option<u32>, common: &Common) -> Result<Aim> {
    let (json, text) = describe_all(status, only);
    common.print(&json, &text)
}

/// The status of one robot or of all, and that of the jobs, as JSON and as text.
pub fn describe_all(mut status: Status, only: Option<u32>) -> (Value, String) {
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
    (json, text)
}

fn to_json(robot: &RobotStatus) -> Value {
    let reading = robot.reading;
    let numbers = |Pose { x, y, yaw }| [x, y, yaw].map(rounded);
    let odometry = reading.map(|reading| reading.pose);
    let goal = robot.mission.map(|it| it.waypoint.point).or(reading.and_then(|it| it.goal.point()));
    json!({
        "id": robot.id,
        "name": robot.name.as_str(),
        "link": robot.link.as_str(),
        "state": reading.map(|reading| match reading.state {
            State::Idle => "idle",
            State::Driving => "driving",
            State::Arrived if robot.mission.is_some_and(|it| !it.state.is_over()) => "driving",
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
        "pose": robot.location.map(|it| it.pose).or(odometry).map(numbers),
        "pose_error_m": robot.location.and_then(|it| it.error_m).map(rounded),
        "odometry": odometry.map(numbers),
        "mission": robot.mission.map(|mission| json!({
            "state": mission.state.to_string(),
            "waypoint": mission.index + 1,
            "waypoints": mission.count,
            "legs": mission.legs,
        })),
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
        _ if let Some(mission) = robot.mission => mission.to_string(),
        Goal::Manual => "none; it is driven by hand".into(),
        Goal::Reach { point, .. } => format!("{:.2}, {:.2}", point.x, point.y),
        Goal::Wander => "wander".into(),
        _ => "none; set one with `sidestep goal X,Y`".into(),
    };
    let rules = if reading.rules_are_kept { ", by the rules that the robot keeps" } else { "" };
    let cut = reading.cut.map_or(String::new(), |cut| format!("  cut for   {cut}\n"));
    let (pose, twist) = (robot.location.map_or(reading.pose, |it| it.pose), reading.twist);
    let place = match robot.location.map(|it| it.error_m) {
        Some(None) => "somewhere on the map".into(),
        _ => format!("{:.2}, {:.2}, facing {:.2} rad", pose.x, pose.y, pose.yaw),
    };
    format!(
        "Robot {id} ({name}) on {link}: {silence}{}\n  \
         at        {place}, moving at {:.2} m/s\n{cut}  \
         goal      {goal}\n  \
         pilot     {}{rules}\n  \
         commands  {commands} on {backend}, \
         in {latency_us_p50:.0} µs (p99 {latency_us_p99:.0} µs); {bad_frames} bad frames\n",
        reading.state, twist.v, reading.pilot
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
