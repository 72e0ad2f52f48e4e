//! Where the controller's ranges come from, and which robots this board can serve.

use heapless::spsc::Producer;
use sidestep_controller::protocol::{Range, Robot, Sensor};
use sidestep_drivers::{SerialLidar, SonarRing, UnsupportedLidar, UnsupportedSonars};
use stm32f4xx_hal::gpio::{AnyPin, Input, Output};
use stm32f4xx_hal::pac::{TIM5, TIM7};
use stm32f4xx_hal::prelude::*;
use stm32f4xx_hal::timer::CounterUs;

use crate::ring::FROM_SENSOR;
use crate::{Controller, clock};

/// The maximum number of beams in a scan.
pub const BEAMS: usize = 720;
/// From the lowest baud rate that the first UART's divider reaches, to the highest it keeps up with.
const BAUDS: core::ops::RangeInclusive<u32> = 2400..=2_000_000;

pub type Lidar = SerialLidar<BEAMS>;
pub type Sonars = SonarRing<AnyPin<Output>, AnyPin<Input>, 6>;
/// A sonar's index, what it heard, and when.
pub type Echo = (usize, Range, u32);

/// Why this board cannot serve a robot.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Unfit {
    #[error("the robot's file needs a [wheels] part")]
    NoWheels,
    #[error("`link.baud` must be from {} to {} on this board", BAUDS.start(), BAUDS.end())]
    Baud,
    #[error("this board drives one lidar or one set of sonars, and no other sensor or gyro")]
    Sensor,
    #[error(transparent)]
    Lidar(#[from] UnsupportedLidar),
    #[error(transparent)]
    Sonars(#[from] UnsupportedSonars),
}

/// Whether this board can serve `robot`. One that `is_simulated` needs no drivers.
pub fn check(robot: &Robot, is_simulated: bool) -> Result<(), Unfit> {
    let beams = robot.lidars().map(|(_, lidar)| lidar.beams).max().unwrap_or(0);
    match &robot.sensor {
        _ if !BAUDS.contains(&robot.link.baud) => Err(Unfit::Baud),
        _ if usize::from(beams) > BEAMS => {
            Err(UnsupportedLidar::TooManyBeams { found: beams, max: BEAMS }.into())
        }
        _ if is_simulated => Ok(()),
        _ if robot.drivetrain.is_none() => Err(Unfit::NoWheels),
        _ if robot.has_gyro || !robot.other_sensors.is_empty() => Err(Unfit::Sensor),
        Sensor::Lidar(lidar) => Ok(Lidar::check(lidar)?),
        Sensor::Sonars(sonars) => Ok(Sonars::check(sonars)?),
        _ => Err(Unfit::Sensor),
    }
}

/// Hands over the scans in the lidar's bytes, which are taken to have come evenly over `span_ms`.
pub fn feed_scans(lidar: &mut Lidar, [since_ms, now_ms]: [u32; 2], controller: &mut Controller) {
    let (count, mut index) = (FROM_SENSOR.waiting().max(1) as u32, 0);
    FROM_SENSOR.drain::<256>(|bytes| {
        for &byte in bytes {
            index = count.min(index + 1);
            let at_ms = since_ms.wrapping_add(now_ms.wrapping_sub(since_ms) * index / count);
            if let Some(turn) = lidar.handle_byte(byte, at_ms) {
                controller.handle_scan(turn.scan, [turn.first_ms, turn.last_ms]);
            }
        }
    });
}

/// Times the sonars' echoes.
pub struct SonarPoller {
    pub sonars: Sonars,
    /// Interrupts whenever a poll is due.
    pub poll_timer: CounterUs<TIM7>,
    pub microseconds: CounterUs<TIM5>,
    pub echoes: Producer<'static, Echo>,
}

impl SonarPoller {
    /// Each 20 µs between polls blurs a distance by 3.4 mm.
    pub const PERIOD_US: u32 = 20;

    pub fn poll(&mut self) {
        self.poll_timer.clear_all_flags();
        if let Some((sonar, range)) = self.sonars.poll(self.microseconds.now().ticks()) {
            self.echoes.enqueue((sonar, range, clock::now_ms())).unwrap_or(());
        }
    }
}
