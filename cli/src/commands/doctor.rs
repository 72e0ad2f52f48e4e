//! `sidestep doctor`.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use sidestep_daemon::{Heard, Probe, list_ports};
use sidestep_device::{Gpu, Nvrtc};
use sidestep_formats::{SteeringRules, default_rules};
use sidestep_fuzzy::{Answers, Backend, Engine, Simd};
use sidestep_pilot::Rulebook;

use crate::Aim;
use crate::flags::Common;

#[derive(clap::Args)]
pub struct Args {
    /// Also listen for a robot on this serial port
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

/// The findings on the robot at `port`, and on its wheels if those are to be tested.
fn examine(args: &Args, port: &str) -> Result<(Option<Finding>, Option<Finding>)> {
    let mut probe = Probe::open(port, args.baud)?;
    let robot = robot(probe.listen()?);
    if !args.wheels || robot.is_err() {
        return Ok((Some(robot), None));
    }
    log::info!("watch the wheels: the left should turn forwards, and then the right");
    let mut rulebook = Rulebook::new(&SteeringRules::new(default_rules())?, Backend::Cpu)?;
    Ok((Some(robot), Some(probe.test_wheels(&mut rulebook)?)))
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
    let (robot, wheels) =
        args.port.as_ref().map_or(Ok((None, None)), |port| examine(args, port))?;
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
        ("wheels", wheels),
    ];
    let (mut json, mut text) = (json!({ "backend": backend.to_string() }), String::new());
    for (name, finding) in findings.into_iter().filter_map(|(name, finding)| Some((name, finding?)))
    {
        let (Ok(detail) | Err(detail)) = &finding;
        text += &format!("{name:<7} {:<4} {detail}\n", if finding.is_ok() { "ok" } else { "no" });
        json[name] = json!({ "ok": finding.is_ok(), "detail": detail });
    }
    text += &format!("\nLarge batches run on {backend}. Driving needs no GPU.");
    if can_test_wheels {
        text +=
            "\nTo test the motors and encoders, lift the wheels off the ground and add --wheels.";
    }
    common.print(&json, &text)?;
    Ok(aim)
}
