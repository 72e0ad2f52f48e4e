//! Runs a simulation by the wall clock, behind something that carries bytes.

use anyhow::Result;

use std::io::{ErrorKind, Read, Write};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use crate::{Sample, Simulation};

/// How often the link is served between ticks.
pub(crate) const POLL: Duration = Duration::from_millis(1);

/// A tick that ends later than this after it was due does not make the next come early. So a slow
/// machine or emulator slows the robot's time, and leaves the host most of a tick to answer in.
const MAX_LAG_US: u64 = 5000;

/// A clock that follows the wall's, but waits for a simulation that cannot keep up.
pub(crate) struct SlippingClock(Instant);

impl SlippingClock {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    /// The time, which slips if it has run too far past `due_us`.
    pub fn now_us(&mut self, due_us: u64) -> u64 {
        let now_us = self.0.elapsed().as_micros() as u64;
        let excess_us = now_us.saturating_sub(due_us + MAX_LAG_US);
        self.0 += Duration::from_micros(excess_us);
        now_us - excess_us
    }
}

/// Like a UART, a robot cannot tell whether anybody listens: what the port will not take is lost.
pub(crate) fn transmit(port: &mut impl Write, bytes: &[u8]) {
    match port.write(bytes) {
        Err(error) if error.kind() != ErrorKind::WouldBlock => {
            log::debug!("bytes were lost: {error}")
        }
        _ => {}
    }
}

/// Steps `simulation` on time until `watch` breaks. `port` must not block. One that fails is silent.
pub fn run_in_real_time<B>(
    simulation: &mut Simulation,
    port: &mut (impl Read + Write),
    mut watch: impl FnMut(&Simulation, Sample) -> ControlFlow<B>,
) -> Result<B> {
    let (mut pace, mut buffer) = (SlippingClock::start(), [0; 4096]);
    loop {
        let due_us = simulation.now_us();
        let mut now_us = pace.now_us(due_us);
        if let Ok(length) = port.read(&mut buffer) {
            simulation.send(&buffer[..length], now_us);
        }
        if now_us >= due_us {
            let sample = simulation.step()?;
            if let ControlFlow::Break(result) = watch(simulation, sample) {
                return Ok(result);
            }
            now_us = pace.now_us(due_us);
        }
        while let Some((_, bytes)) = simulation.receive(now_us) {
            transmit(port, &bytes);
        }
        std::thread::sleep(POLL);
    }
}
