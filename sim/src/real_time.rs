//! Runs a simulation by the wall clock, behind something that carries bytes.

use std::io::{ErrorKind, Read, Write};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use crate::{Sample, Simulation};

/// How often the link is served between ticks.
const POLL: Duration = Duration::from_millis(1);

/// After a longer pause than this, time goes on from where it was instead of catching up.
const MOST_LAG_US: u64 = 100_000;

/// Steps `simulation` on time until `watch` breaks. `port` must not block.
///
/// Like a UART, the robot cannot tell whether anybody listens: what the port will not take is
/// lost, and a port that fails is silent.
pub fn run_in_real_time<B>(
    simulation: &mut Simulation,
    port: &mut (impl Read + Write),
    mut watch: impl FnMut(&Simulation, Sample) -> ControlFlow<B>,
) -> B {
    let (mut zero, mut buffer) = (Instant::now(), [0; 4096]);
    loop {
        let mut now_us = zero.elapsed().as_micros() as u64;
        if now_us > simulation.now_us() + MOST_LAG_US {
            zero += Duration::from_micros(now_us - simulation.now_us());
            now_us = simulation.now_us();
        }
        if let Ok(length) = port.read(&mut buffer) {
            simulation.send(&buffer[..length], now_us);
        }
        if now_us >= simulation.now_us() {
            let sample = simulation.step();
            if let ControlFlow::Break(result) = watch(simulation, sample) {
                return result;
            }
        }
        while let Some((_, bytes)) = simulation.receive(now_us) {
            match port.write(&bytes) {
                Err(error) if error.kind() != ErrorKind::WouldBlock => {
                    log::debug!("a frame was lost: {error}")
                }
                _ => {}
            }
        }
        std::thread::sleep(POLL);
    }
}
