//! `sidestep doctor`.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use sidestep_daemon::{Heard, Probe, list_ports};
use sidestep_device::{Gpu, Nvrtc};
use sidestep_formats::{SteeringRules, default_rules};
use sidestep_fuzzy::{Answers, Backend, Engine, Simd};
use sidestep_pilot::Rulebook;
use sidestep_protocol::Lidar;

use crate::Aim;
use crate::flags::Common;

#[derive(clap::Args)]
pub struct Args {
    /// Also listen for a robot on this serial port, and find where its lidar sees the robot itself
    #[arg(long, value_name = "DEVICE")]
    port: Option<String>,
    /// The serial port's baud rate
    #[arg(long, default_value_t = 115_200, requires = "port")]
    baud: u32,
    /// Also turn each wheel, to test the wiring. Lift the wheels off the ground first
    #[arg(long, requires = "port")]
    wheels: bool,
}

/// What works, or what is wrong and how to mend it.
type Finding = Result<String, String>;

fn kernel() -> Finding {
    let answer = |backend: Backend| {
        let mut answers = Answers::default();
        let mut engine =
            Engine::new(&default_rules(), backend).map_err(|error| error.to_string())?;
        engine
            .evaluate(&[0.3, 0.4], &mut answers)
            .map(|()| answers)
            .map_err(|error| error.to_string())
    };
    if answer(Backend::Cuda)? == answer(Backend::Cpu)? {
        Ok("it runs, and agrees with the processor".into())
    } else {
        Err("it runs, but its answer is wrong: use --backend cpu".into())
    }
}

fn robot(heard: Heard) -> Finding {
    match heard {
        Heard::Robot(reading) if reading.sensor_age_ms.is_none() => {
            Err("it sends readings, but its sensor gives no data".into())
        }
        Heard::Robot(reading) => Ok(format!("it sends readings, and is {}", reading.state)),
        Heard::Mismatch(mismatch) => Err(mismatch.to_string()),
        Heard::Nothing(0) => {
            Err("the port opens, but is silent: check the robot's power, cable and firmware".into())
        }
        Heard::Nothing(bytes) => {
            Err(format!("{bytes} bytes came, but no reading: check --baud and the firmware"))
        }
    }
}

fn posts(spans_deg: &[[i32; 2]]) -> Finding {
    match spans_deg.len() {
        0 => Ok("the lidar sees no part of the robot".into()),
        1..=Lidar::MAX_IGNORED => Ok(format!(
            "the lidar sees the robot itself. Under [lidar], set ignore_deg = {spans_deg:?}"
        )),
        _ => Err(format!(
            "the lidar sees the robot itself at {spans_deg:?} degrees, but `ignore_deg` takes {} \
             spans: join some, or check the footprint and the lidar's mount",
            Lidar::MAX_IGNORED
        )),
    }
}

/// What is found on a port.
#[derive(Default)]
struct Examination {
    robot: Option<Finding>,
    ignore_deg: Option<Vec<[i32; 2]>>,
    wheels: Option<Finding>,
}

fn examine(args: &Args, port: &str) -> Result<Examination> {
    let (mut probe, mut found) = (Probe::open(port, args.baud)?, Examination::default());
    let heard = probe.listen()?;
    // Asking for scans would stop a robot that is driving.
    let is_stopped = matches!(&heard, Heard::Robot(reading) if !reading.state.is_armed());
    if found.robot.insert(robot(heard)).is_err() {
        return Ok(found);
    }
    if is_stopped {
        found.ignore_deg = probe.find_own_posts()?;
    }
    if args.wheels {
        log::info!("watch the wheels: the left should turn forwards, and then the right");
        let mut rulebook = Rulebook::new(&SteeringRules::new(default_rules())?, Backend::Cpu)?;
        found.wheels = Some(probe.test_wheels(&mut rulebook)?);
    }
    Ok(found)
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let simd: Vec<String> = Simd::available().iter().map(Simd::to_string).collect();
    let gpu = Gpu::get()
        .map(|gpu| format!("{} (sm_{})", gpu.name, gpu.architecture))
        .map_err(|error| error.to_string());
    let nvrtc = Nvrtc::get()
        .map(|nvrtc| format!("version {}", nvrtc.version()))
        .map_err(|error| error.to_string());
    let kernel = (gpu.is_ok() && nvrtc.is_ok()).then(kernel);
    let ports = Some(list_ports().join(", ")).filter(|ports| !ports.is_empty());
    let ports = ports.ok_or("none found; `sidestep sim --pty` makes a simulated one".into());
    let Examination { robot, ignore_deg, wheels } =
        args.port.as_ref().map(|port| examine(args, port)).transpose()?.unwrap_or_default();
    let can_test_wheels = matches!((&robot, &wheels), (Some(Ok(_)), None));

    // A GPU is optional, so only what was asked for can miss the aim.
    let backend = common.backend(Duration::MAX);
    let aim = Aim::met_if(
        robot.iter().chain(&wheels).all(Result::is_ok)
            && (backend != Backend::Cuda || matches!(kernel, Some(Ok(_)))),
    );
    let findings = [
        ("simd", Some(Ok(simd.join(", ")))),
        ("gpu", Some(gpu)),
        ("nvrtc", Some(nvrtc)),
        ("kernel", kernel),
        ("ports", Some(ports)),
        ("robot", robot),
        ("posts", ignore_deg.as_deref().map(posts)),
        ("wheels", wheels),
    ];
    let (mut json, mut text) = (json!({ "backend": backend.to_string() }), String::new());
    for (name, finding) in findings.into_iter().filter_map(|(name, finding)| Some((name, finding?)))
    {
        let (Ok(detail) | Err(detail)) = &finding;
        text += &format!("{name:<7} {:<4} {detail}\n", if finding.is_ok() { "ok" } else { "no" });
        json[name] = json!({ "ok": finding.is_ok(), "detail": detail });
    }
    if let Some(spans_deg) = ignore_deg {
        json["posts"]["ignore_deg"] = json!(spans_deg);
    }
    text += &format!("\nLarge batches run on {backend}. Driving needs no GPU.");
    if can_test_wheels {
        text +=
            "\nTo test the motors and encoders, lift the wheels off the ground and add --wheels.";
    }
    common.print(&json, &text)?;
    Ok(aim)
}
