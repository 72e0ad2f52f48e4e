//! What must hold of any bytes, in every format of logs.

use std::io::Write;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::LazyLock;

use sidestep_data::{Entry, Log, LogOptions};
use sidestep_formats::read_robot;
use sidestep_types::{Range, Robot};

static ROBOTS: LazyLock<[Robot; 2]> =
    LazyLock::new(|| ["jackal", "three-sonar"].map(|name| read_robot(Path::new(name)).unwrap()));

fn is_sound(range: Range) -> bool {
    !matches!(range, Range::Distance(metres) if metres <= 0.0 || !metres.is_finite())
}

/// No log that begins with `magic` makes its reader panic or hang. What it gives is finite, and
/// has no obstacle at 0 m.
pub fn check_log(magic: &[u8], bytes: &[u8]) {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&[magic, bytes.strip_prefix(magic).unwrap_or(bytes)].concat()).unwrap();
    let robot = &ROBOTS[bytes.len() % ROBOTS.len()];
    let options =
        LogOptions { is_stand_in: bytes.len().is_multiple_of(3), ..LogOptions::default() };
    let Ok(log) = Log::open(file.path(), robot, &options) else { return };
    log.robot().validate().unwrap();
    let check = |time_s: f64, entry: Entry| {
        let is_sound = match entry {
            Entry::Scan { scan, beams, logged, .. } => [scan, beams.scan].iter().all(|scan| {
                (scan.first_rad + scan.step_rad).is_finite()
                    && scan.ranges.is_empty() == logged.is_empty()
                    && scan.ranges.iter().copied().all(is_sound)
            }),
            Entry::Echo { mount, range, .. } => mount.is_finite() && is_sound(range),
            Entry::Odometry { pose, twist } => pose.is_finite() && twist.is_finite(),
            Entry::Command(twist) => twist.is_finite(),
        };
        assert!(is_sound && time_s.is_finite(), "{entry:?} at {time_s}");
        ControlFlow::Continue(())
    };
    log.read(check).unwrap();
}
