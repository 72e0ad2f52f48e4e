//! `sidestep sim`.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::ops::ControlFlow;

use anyhow::{Context, Result};
use sidestep_data::report::Report;
use sidestep_fuzzy::Backend;
use sidestep_protocol::{Goal, Point, Robot, State};
use sidestep_sim::runner::DriveFiles;
use sidestep_sim::{
    Chassis, Conditions, Devices, Outcome, Sample, Simulation, Summary, run_in_real_time,
};
use sidestep_world::Course;

use crate::Aim;
use crate::flags::{Common, CourseFlags, RobotFlags, RulesFlag, address};
use crate::output::files::Output;
use crate::process::Interrupts;
use crate::ros2::{TopicFlags, open_topics};
use crate::target::TargetFlag;

/// A robot that has reached its goal stays this long at rest, so that its host sees that.
const LINGER_MS: u64 = 500;

#[derive(clap::Args)]
#[command(mut_arg("robot", |robot| robot.default_value_if("devices", "true", "rover")))]
pub struct Args {
    /// Appear as a serial device, and print its path
    #[arg(long, required_unless_present_any = ["connect", "devices", "ros2"])]
    pty: bool,
    /// Connect to a daemon's socket instead
    #[arg(long, value_name = "ADDRESS", conflicts_with = "pty", value_parser = address)]
    connect: Option<SocketAddr>,
    /// Have no controller: appear as a lidar and a motor target for `sidestep control`, and print
    /// their paths. The default robot is then the rover
    #[arg(long, conflicts_with_all = ["pty", "connect", "rules", "bind", "firmware"])]
    devices: bool,
    #[command(flatten)]
    course: CourseFlags,
    #[command(flatten)]
    robot: RobotFlags,
    #[command(flatten)]
    rules: RulesFlag,
    #[command(flatten)]
    target: TargetFlag,
    /// Go on after the goal or the time limit, until Ctrl-C or a collision
    #[arg(long)]
    stay: bool,
    /// Write a row for each tick
    #[arg(long, value_name = "FILE.csv")]
    trace: Option<Output>,
    /// Draw the drive
    #[arg(long, value_name = "FILE.svg")]
    picture: Option<Output>,
    /// Have no controller: appear as a ROS 2 robot, with ranges, odometry, tf and /clock
    #[arg(long, help_heading = "ROS 2")]
    #[arg(conflicts_with_all = ["pty", "connect", "devices", "rules", "bind", "firmware"])]
    ros2: bool,
    #[command(flatten)]
    topics: TopicFlags,
}

trait Port: Read + Write {}
impl<T: Read + Write> Port for T {}

fn connect(address: SocketAddr) -> Result<Box<dyn Port>> {
    let stream =
        TcpStream::connect(address).with_context(|| format!("no daemon answers at {address}"))?;
    stream.set_nodelay(true)?;
    stream.set_nonblocking(true)?;
    Ok(Box::new(stream))
}

/// Makes a pseudo-terminal, and prints and returns its path.
fn open_pty(common: &Common) -> Result<(Box<dyn Port>, String)> {
    let pty = sidestep_sim::Pty::open().context("cannot make a pseudo-terminal")?;
    let path = pty.path().to_owned();
    // With --json, standard output is kept for the one object at the end.
    if common.json {
        writeln!(std::io::stderr(), "{path}")
    } else {
        writeln!(std::io::stdout(), "{path}")
    }?;
    Ok((Box::new(pty), path))
}

/// Records and logs a drive, and says when it is over.
struct Watcher {
    files: DriveFiles,
    stay: bool,
    interrupted: Box<dyn Fn() -> bool>,
    /// The state that was last logged, and whether the robot was at rest.
    last: Option<(State, bool)>,
}

impl Watcher {
    fn new(args: &Args) -> Result<Self> {
        let files = DriveFiles::new(args.trace.as_deref(), args.picture.as_deref())?;
        let interrupted = Box::new(Interrupts::Usual.catch()?);
        Ok(Self { files, stay: args.stay, interrupted, last: None })
    }

    fn watch(
        &mut self,
        sample: &Sample,
        summary: Summary,
        resting_ms: u64,
    ) -> ControlFlow<Summary> {
        self.files.add(sample);
        let (state, at_rest) = (sample.reading.state, resting_ms > 0);
        if self.last.replace((state, at_rest)) != Some((state, at_rest)) {
            log::info!(
                "{state}, {} at {:.2}, {:.2}",
                if at_rest { "at rest" } else { "moving" },
                sample.pose.x,
                sample.pose.y
            );
        }
        let is_over = match summary.verdict() {
            Some(Outcome::Collided) => true,
            Some(Outcome::Reached) => !self.stay && resting_ms >= LINGER_MS,
            verdict => verdict.is_some(),
        };
        if is_over || (self.interrupted)() {
            ControlFlow::Break(summary)
        } else {
            ControlFlow::Continue(())
        }
    }
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let (robot, conditions) = args.robot.load()?;
    let mut course = args.course.load(&robot, common.seed)?;
    if args.stay {
        (course.judging.is_open_ended, course.judging.timeout_s) = (true, f32::INFINITY);
    }
    let simulate = match (args.devices, args.ros2) {
        (true, _) => as_devices,
        (_, true) => as_ros2,
        _ => with_controller,
    };
    let mut report = simulate(args, common, &course, &robot, conditions)?;
    // A controller has only its own processor, whatever the host uses.
    report.json["backend"] = Backend::Cpu.to_string().into();
    common.report(report)
}

fn with_controller(
    args: &Args,
    common: &Common,
    course: &Course,
    robot: &Robot,
    conditions: Conditions,
) -> Result<Report> {
    let onboard = args.rules.load_for_steering(&robot.name)?.onboard_image();
    let mut target = args.target.start(onboard, &conditions)?;
    let mut simulation =
        Simulation::new(course, robot, &mut *target, conditions, common.seed, rand::random())?;
    let mut watcher = Watcher::new(args)?;
    let mut port = match args.connect {
        Some(address) => connect(address)?,
        None => {
            let (port, path) = open_pty(common)?;
            log::info!("drive it with: sidestep serve --arm --port {path}");
            port
        }
    };

    let summary = run_in_real_time(&mut simulation, &mut port, |simulation, sample| {
        watcher.watch(&sample, simulation.summary(), simulation.resting_ms())
    })?;
    let mut report = watcher.files.finish(course, robot.footprint, &summary)?;
    target.describe(&mut report);
    Ok(report)
}

fn as_devices(
    args: &Args,
    common: &Common,
    course: &Course,
    robot: &Robot,
    conditions: Conditions,
) -> Result<Report> {
    let name = args.robot.robot.display();
    let mut devices = Devices::new(course, robot, conditions, common.seed)
        .with_context(|| format!("cannot simulate the devices of {name}"))?;
    let mut watcher = Watcher::new(args)?;
    let ((mut lidar_port, lidar), (mut motor_port, motors)) =
        (open_pty(common)?, open_pty(common)?);
    log::info!(
        "control it with: sidestep control --robot {name} --lidar {lidar} --motors {motors}"
    );
    let goal = match devices.goal() {
        Goal::Reach { point, within_m } => format!("{} --within {within_m:.2}", as_flag(point)),
        _ => "--wander".into(),
    };
    log::info!("its goal, as seen from its start: sidestep goal {goal}");

    let summary =
        devices.run_in_real_time(&mut lidar_port, &mut motor_port, |sample, summary, ms| {
            watcher.watch(sample, summary, ms)
        });
    watcher.files.finish(course, robot.footprint, &summary).map(without_ticks)
}

fn as_ros2(
    args: &Args,
    common: &Common,
    course: &Course,
    robot: &Robot,
    conditions: Conditions,
) -> Result<Report> {
    let mut chassis = Chassis::new(course, robot, conditions, common.seed)?;
    let (mut watcher, mut topics) = (Watcher::new(args)?, open_topics(&args.topics, robot)?);
    let goal = course.goal.map_or("--wander".into(), |goal| format!("--goal={}", as_flag(goal)));
    let name = args.robot.robot.display();
    log::info!("drive it with: sidestep drive --ros2 --robot {name} {goal}");

    let summary = chassis
        .run_in_real_time(&mut topics, |sample, summary, ms| watcher.watch(sample, summary, ms));
    watcher.files.finish(course, robot.footprint, &summary).map(without_ticks)
}

/// A point as `X,Y`, to the centimetre.
fn as_flag(point: Point) -> String {
    // Adding 0 turns -0 into 0.
    let [x, y] = [point.x, point.y].map(|metres| (100.0 * metres).round() / 100.0 + 0.0);
    format!("{x},{y}")
}

/// Who steered, and what the guard cut, only the controller knows.
fn without_ticks(mut report: Report) -> Report {
    let is_known = |line: &&str| !line.trim_start().starts_with("ticks");
    report.text = report.text.split_inclusive('\n').filter(is_known).collect();
    if let Some(fields) = report.json.as_object_mut() {
        fields.retain(|name, _| !name.ends_with("_ticks"));
    }
    report
}
