//! Examines the robot on a serial port, with no daemon running.

use std::io::{ErrorKind, Read, Write};
use std::time::{Duration, Instant};

use serialport::SerialPort;
use sidestep_linux::PortError;
use sidestep_pilot::{Event, HostSettings, Mismatch, OwnPosts, Pilot, Rulebook, WheelTest};
use sidestep_protocol::{Deframer, FrameError, Order, Reading, ToHost};

use crate::DaemonError;

/// Opening a port reboots many boards, which then take up to three seconds.
const LISTEN_TIMEOUT: Duration = Duration::from_secs(4);
/// Long enough for that, for a sensor to spin up, and for both wheels to turn and settle.
const TEST_TIMEOUT: Duration = Duration::from_secs(20);

/// What was received on a port.
#[derive(Clone, Debug, PartialEq)]
pub enum Heard {
    /// A robot's reading.
    Robot(Box<Reading>),
    /// A robot that this host cannot steer.
    Mismatch(Mismatch),
    /// This many bytes, with no reading among them.
    Nothing(usize),
}

/// An open port.
pub struct Probe {
    port: Box<dyn SerialPort>,
    path: String,
    baud: u32,
    buffer: [u8; 1024],
}

impl Probe {
    /// Opens the port at `path`.
    pub fn open(path: &str, baud: u32) -> Result<Self, DaemonError> {
        let port = serialport::new(path, baud).timeout(Duration::from_millis(100)).open();
        let port = port.map_err(|error| PortError::new(path, &error))?;
        Ok(Self { port, path: path.into(), baud, buffer: [0; 1024] })
    }

    fn read(&mut self) -> Result<&[u8], DaemonError> {
        match self.port.read(&mut self.buffer) {
            Ok(length) => Ok(&self.buffer[..length]),
            Err(error) if error.kind() == ErrorKind::TimedOut => Ok(&[]),
            Err(error) => Err(PortError::new(&self.path, &error.into()).into()),
        }
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), DaemonError> {
        Ok(self.port.write_all(bytes).map_err(|error| PortError::new(&self.path, &error.into()))?)
    }

    /// Listens for a few seconds, or until a reading shows a working sensor. It sends nothing, so
    /// the robot does not notice.
    pub fn listen(&mut self) -> Result<Heard, DaemonError> {
        let (start, mut deframer, mut count, mut blind) =
            (Instant::now(), Deframer::new(), 0, None);
        while start.elapsed() < LISTEN_TIMEOUT {
            let mut bytes = self.read()?;
            count += bytes.len();
            while let Some(frame) = deframer.next_frame(&mut bytes) {
                match frame.and_then(|frame| frame.decode()) {
                    Ok(ToHost::Reading(reading)) if reading.sensor_age_ms.is_some() => {
                        return Ok(Heard::Robot(reading.into()));
                    }
                    Ok(ToHost::Reading(reading)) => blind = Some(Heard::Robot(reading.into())),
                    Err(FrameError::Version(version)) => {
                        return Ok(Heard::Mismatch(Mismatch::Version(version)));
                    }
                    _ => {}
                }
            }
        }
        Ok(blind.unwrap_or(Heard::Nothing(count)))
    }

    /// The spans of bearing, in degrees, in which the robot's main lidar sees the robot itself, if it
    /// sends scans. The robot takes this for a new host.
    pub fn find_own_posts(&mut self) -> Result<Option<Vec<[i32; 2]>>, DaemonError> {
        let (start, mut posts) = (Instant::now(), OwnPosts::new(rand::random(), self.baud));
        while start.elapsed() < LISTEN_TIMEOUT && !posts.is_done() {
            if let Some(frame) = posts.handle_bytes(self.read()?) {
                self.write(&frame)?;
            }
        }
        Ok(posts.spans_deg())
    }

    /// Stops the robot and turns each wheel. Returns a description of the success or the fault.
    pub fn test_wheels(
        &mut self,
        rulebook: &mut Rulebook,
    ) -> Result<Result<String, String>, DaemonError> {
        let rules = rulebook.rules().image().clone();
        let terms =
            HostSettings { baud: Some(self.baud), localising: None, ..HostSettings::new(rules) };
        let (mut pilot, mut test) = (Pilot::new(rand::random(), terms), WheelTest::default());
        let (start, mut track_m) = (Instant::now(), None);
        pilot.order(Order::Stop);
        while start.elapsed() < TEST_TIMEOUT {
            pilot.handle_bytes(self.read()?);
            if let (Some(tick), Some(track_m)) = (pilot.answer(rulebook)?, track_m)
                && let Some(order) = test.watch(&tick.reading, tick.orders_waiting, track_m)
            {
                pilot.order(order);
            }
            self.write(pilot.outgoing())?;
            pilot.handle_sent(pilot.outgoing().len());
            while let Some(event) = pilot.poll_event() {
                match event {
                    Event::Connected { robot, .. } => track_m = Some(robot.base.track_m),
                    Event::Done(_, Err(error)) => return Ok(Err(format!("not tested: {error}"))),
                    _ => {}
                }
            }
            if let Some(verdict) = test.verdict() {
                return Ok(verdict);
            }
        }
        Ok(Err("not tested: the robot stopped answering, or its wheels never came to rest".into()))
    }
}
