//! Decodes the bytes of a serial lidar into scans.
//!
//! Configure a [`SerialLidar`] and open the port at its `baud`, 8N1. Pass in each byte received,
//! and once a tick send what `poll_transmit` returns. The board must keep the lidar's motor
//! running. Times wrap, so only ages are compared.

mod assembler;
pub mod ld06;
pub mod rplidar;
mod sample;

use assembler::ScanAssembler;
pub use assembler::Turn;
use heapless::Deque;
use sample::Sample;
use sidestep_types::{Lidar, LidarModel};

/// Why a lidar cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnsupportedLidar {
    /// Its description names no model that has a driver.
    #[error("`lidar.model` must name a lidar that has a driver")]
    NoModel,
    /// Its scans do not fit.
    #[error("`lidar.beams` is {found}, but this board has room for {max}")]
    TooManyBeams {
        /// The number of beams requested.
        found: u16,
        /// The maximum.
        max: usize,
    },
}

// An explicit tag makes `None` zero, and an all-zero static takes up no flash.
#[repr(u8)]
enum Device {
    None,
    Ld06(ld06::Decoder),
    Rplidar(rplidar::Decoder, rplidar::Requests),
}

/// A serial lidar whose scans have up to `BEAMS` beams.
pub struct SerialLidar<const BEAMS: usize> {
    device: Device,
    /// Buffers the samples after the end of a turn while that turn is borrowed. The next byte
    /// drains it, long before another packet is complete, so it never overflows.
    waiting: Deque<Sample, { ld06::POINTS }>,
    assembler: ScanAssembler<BEAMS>,
}

impl<const BEAMS: usize> SerialLidar<BEAMS> {
    /// A driver that does nothing until it is configured. It can live in a static.
    pub const fn new() -> Self {
        Self { device: Device::None, waiting: Deque::new(), assembler: ScanAssembler::new() }
    }

    /// Checks that `lidar` can be read.
    ///
    /// # Errors
    /// If it names no model, or has more than `BEAMS` beams.
    pub fn check(lidar: &Lidar) -> Result<(), UnsupportedLidar> {
        Self::device_for(lidar).map(drop)
    }

    /// Starts afresh with `lidar`, which belongs to a valid robot.
    ///
    /// # Errors
    /// As [`Self::check`], and then nothing changes.
    pub fn configure(&mut self, lidar: &Lidar) -> Result<(), UnsupportedLidar> {
        self.device = Self::device_for(lidar)?;
        self.waiting.clear();
        self.assembler.configure(lidar);
        Ok(())
    }

    fn device_for(lidar: &Lidar) -> Result<Device, UnsupportedLidar> {
        if usize::from(lidar.beams) > BEAMS {
            return Err(UnsupportedLidar::TooManyBeams { found: lidar.beams, max: BEAMS });
        }
        match lidar.model {
            Some(LidarModel::Ld06) => Ok(Device::Ld06(ld06::Decoder::default())),
            Some(LidarModel::RplidarA1) => {
                Ok(Device::Rplidar(rplidar::Decoder::default(), rplidar::Requests::default()))
            }
            _ => Err(UnsupportedLidar::NoModel),
        }
    }

    /// The baud rate at which to open the port. It is arbitrary until the driver is configured.
    pub fn baud(&self) -> u32 {
        match self.device {
            Device::Ld06(_) => ld06::BAUD,
            Device::Rplidar(..) | Device::None => rplidar::BAUD,
        }
    }

    /// The bytes to send now, if any. Call it once a tick.
    pub fn poll_transmit(&mut self, now_ms: u32) -> Option<&'static [u8]> {
        let Device::Rplidar(_, requests) = &mut self.device else { return None };
        requests.poll_transmit(now_ms)
    }

    /// Takes a byte that arrived at about `now_ms`. Gives a scan when a whole turn has ended.
    pub fn handle_byte(&mut self, byte: u8, now_ms: u32) -> Option<Turn<'_>> {
        match &mut self.device {
            Device::None => {}
            Device::Ld06(decoder) => {
                if let Some(samples) = decoder.handle_byte(byte) {
                    self.waiting.extend(samples);
                }
            }
            Device::Rplidar(decoder, requests) => {
                if let Some(sample) = decoder.handle_byte(byte) {
                    requests.handle_sample(now_ms);
                    self.waiting.extend([sample]);
                }
            }
        }
        while let Some(sample) = self.waiting.pop_front() {
            if self.assembler.handle_sample(sample, now_ms) {
                return Some(self.assembler.turn());
            }
        }
        None
    }
}

impl<const BEAMS: usize> Default for SerialLidar<BEAMS> {
    fn default() -> Self {
        Self::new()
    }
}
