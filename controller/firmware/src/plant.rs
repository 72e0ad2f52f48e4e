//! Hardware in the loop: the sensors' data comes from the simulator, on the second UART.

use sidestep_controller::protocol::plant::{ToBoard, ToPlant};
use sidestep_controller::protocol::{Deframer, Goal, Pose, Range, Robot, Scan, beams, encode};
use stm32f4xx_hal::hal_02::serial::Read;
use stm32f4xx_hal::pac::USART2;
use stm32f4xx_hal::serial::Serial;

use crate::Controller;
use crate::ring::{FROM_SENSOR, send};
use crate::sensors::BEAMS;

pub const BAUD: u32 = 921_600;
/// The polls of the port between announcements of the boot, which take about 0.1 s.
const POLLS_PER_ANNOUNCEMENT: u32 = 1_000_000;

/// Announces the boot until the simulator gives the robot, its pose, its goal and its boot ID.
pub fn wait_for_start(port: &mut Serial<USART2>) -> (Robot, Pose, Goal, u32) {
    let mut deframer = Deframer::new();
    loop {
        send(port, &encode(&ToPlant::Booted));
        for byte in (0..POLLS_PER_ANNOUNCEMENT).filter_map(|_| port.read().ok()) {
            let message = deframer.next_frame(&mut &[byte][..]).map(|frame| frame?.decode());
            if let Some(Ok(ToBoard::Start { robot, pose, goal, boot })) = message {
                return (robot, pose, goal, boot);
            }
        }
    }
}

/// Whether all of a tick's data has come.
pub fn is_ready() -> bool {
    FROM_SENSOR.ends_with(&encode(&ToBoard::Tick))
}

pub struct Plant {
    ranges: [Range; BEAMS],
    /// How many of them have come for the next scan.
    count: usize,
    time_ms: u32,
}

impl Plant {
    pub const fn new() -> Self {
        Self { ranges: [Range::Unknown; BEAMS], count: 0, time_ms: 0 }
    }

    /// Hands over a tick's data, and returns the simulator's time.
    pub fn feed(&mut self, controller: &mut Controller) -> u32 {
        // The data is whole, so no frame is left unfinished between ticks.
        let mut deframer = Deframer::new();
        FROM_SENSOR.drain::<256>(|mut bytes| {
            while let Some(frame) = deframer.next_frame(&mut bytes) {
                let Ok(frame) = frame else { continue };
                if let Some(count) = beams::unpack(frame, &mut self.ranges[self.count..]) {
                    self.count += count;
                } else if let Ok(message) = &frame.decode() {
                    self.take(message, controller);
                }
            }
        });
        self.time_ms
    }

    fn take(&mut self, message: &ToBoard, controller: &mut Controller) {
        match *message {
            ToBoard::Base { time_ms, travelled_m, speeds, emergency_stop, gyro_rate } => {
                (self.time_ms, self.count) = (time_ms, 0);
                gyro_rate.inspect(|&rate| controller.handle_gyro(rate, time_ms));
                controller.handle_wheels(travelled_m, speeds, time_ms);
                controller.handle_emergency_stop(emergency_stop);
            }
            ToBoard::Scan { lidar, beams, first_rad, step_rad, taken_ms } => {
                let ranges = &self.ranges[..core::mem::take(&mut self.count)];
                if ranges.len() == beams.into() {
                    controller.handle_scan_of(
                        lidar.into(),
                        Scan { first_rad, step_rad, ranges },
                        taken_ms,
                    );
                }
            }
            ToBoard::Echo { ranger, range } => {
                controller.handle_echo(ranger.into(), range.into(), self.time_ms)
            }
            ToBoard::Hang => loop {
                cortex_m::asm::wfi();
            },
            ToBoard::Panic => panic!(),
            _ => {}
        }
    }
}
