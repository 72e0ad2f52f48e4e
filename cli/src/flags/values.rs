//! Parsers for the values of flags. Each error says what was expected.

use std::net::{SocketAddr, ToSocketAddrs};
use std::ops::RangeBounds;
use std::str::FromStr;

use anyhow::{Context, anyhow, ensure};
use sidestep_protocol::operator::DEFAULT_ADDRESS;
use sidestep_protocol::{Mission, Point, Pose, Waypoint};
use sidestep_sim::Fault;

fn numbers<const N: usize>(text: &str, form: &str) -> Result<[f32; N], String> {
    let number = |word: &str| word.trim().parse().ok().filter(|number: &f32| number.abs() <= 1e4);
    let numbers: Option<Vec<f32>> = text.split(',').map(number).collect();
    numbers
        .and_then(|numbers| numbers.try_into().ok())
        .ok_or(format!("expected {form}, each a number within ±10000"))
}

pub fn point(text: &str) -> Result<Point, String> {
    numbers(text, "X,Y").map(|[x, y]| Point::new(x, y))
}

/// `X,Y` or `X,Y,YAW`.
pub fn waypoint(text: &str) -> Result<Waypoint, String> {
    let posed =
        numbers(text, "").map(|[x, y, yaw]| Waypoint { point: Point::new(x, y), yaw: Some(yaw) });
    posed.or(numbers(text, "X,Y or X,Y,YAW")
        .map(|[x, y]| Waypoint { point: Point::new(x, y), yaw: None }))
}

/// One pass through `waypoints`, or a loop of them.
pub fn mission(waypoints: &[Waypoint], within_m: f32, is_loop: bool) -> anyhow::Result<Mission> {
    let (count, max) = (waypoints.len(), Mission::MAX_WAYPOINTS);
    ensure!(count > 0, "a mission needs a goal");
    ensure!(count <= max, "there are {count} goals, and the limit is {max}");
    ensure!(!is_loop || count > 1, "--loop needs at least two goals");
    let mut mission =
        Mission::new(waypoints, within_m).context("--within must be a distance above 0")?;
    mission.is_loop = is_loop;
    Ok(mission)
}

pub fn pose(text: &str) -> Result<Pose, String> {
    numbers(text, "X,Y,YAW").map(|[x, y, yaw]| Pose::new(x, y, yaw))
}

/// A number in `range`, or else the error `expected`.
pub fn number_in<T: FromStr + PartialOrd>(
    text: &str,
    range: impl RangeBounds<T>,
    expected: &str,
) -> Result<T, String> {
    text.parse().ok().filter(|number| range.contains(number)).ok_or(format!("expected {expected}"))
}

pub fn seconds(text: &str) -> Result<f32, String> {
    number_in(text, 0.0..=86_400.0, "from 0 to 86400 seconds")
}

pub(super) fn share(text: &str) -> Result<f32, String> {
    number_in(text, 0.1..=1.0, "from 0.1 to 1")
}

pub(super) fn noise(text: &str) -> Result<f32, String> {
    number_in(text.trim(), 0.0..=1.0, "from 0 to 1 m").map(f32::abs)
}

/// A fault, and the millisecond at which it begins.
pub(super) fn fault(text: &str) -> Result<(Fault, u64), String> {
    let (name, from) = text.split_once('@').unwrap_or((text, "0"));
    let known = Fault::NAMED.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    let (_, fault) = known.ok_or_else(|| {
        format!("the faults are {}", Fault::NAMED.map(|(name, _)| name).join(", "))
    })?;
    Ok((fault, (1e3 * seconds(from)?).round() as u64))
}

/// `HOST:PORT`, or a bare port on loopback.
pub fn address(text: &str) -> Result<SocketAddr, String> {
    let text = text.parse::<u16>().map_or(text.into(), |port| format!("127.0.0.1:{port}"));
    let addresses =
        text.to_socket_addrs().map_err(|error| format!("expected HOST:PORT ({error})"))?;
    addresses.min_by_key(SocketAddr::is_ipv6).ok_or("the name has no address".into())
}

/// Where `serve` listens unless it is told otherwise, for a flag that clap cannot fill in.
pub fn default_daemon() -> anyhow::Result<SocketAddr> {
    let named = std::env::var("SIDESTEP_DAEMON").unwrap_or(DEFAULT_ADDRESS.into());
    address(&named).map_err(|cause| anyhow!("SIDESTEP_DAEMON: {cause}"))
}
