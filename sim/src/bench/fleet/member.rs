//! One simulated robot on a socket, which times the command that answers each of its readings.

use std::collections::VecDeque;
use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Instant;

use anyhow::{Context, Result, bail};
use sidestep_protocol::{Deframer, Source, Stamp, ToRobot};

use super::tally::Tally;
use crate::Simulation;

const READ_BYTES: usize = 1024;

pub struct Member<'a> {
    simulation: Simulation<'a>,
    socket: TcpStream,
    deframer: Deframer,
    /// The readings that have no command yet, and when each was written, the oldest first.
    unanswered: VecDeque<(Stamp, Instant)>,
    /// The last tick, by the simulation's clock and by the wall's.
    ticked: (u64, Instant),
}

impl<'a> Member<'a> {
    pub fn connect(simulation: Simulation<'a>, daemon: SocketAddr) -> Result<Self> {
        let socket = TcpStream::connect(daemon).context("a robot cannot reach the daemon")?;
        socket.set_nodelay(true)?;
        socket.set_nonblocking(true)?;
        let (deframer, unanswered) = Default::default();
        Ok(Self { simulation, socket, deframer, unanswered, ticked: (0, Instant::now()) })
    }

    pub fn has_been_steered(&self) -> bool {
        self.simulation.summary().host_ticks > 0
    }

    pub fn is_waiting(&self) -> bool {
        !self.unanswered.is_empty()
    }

    /// Leaves the readings so far out of every tally. Their commands are still obeyed.
    pub fn forget(&mut self) {
        self.unanswered.clear();
    }

    /// Runs a tick, and sends its reading at once: the socket is the link that is being timed.
    pub fn step(&mut self, tally: &mut Tally) -> Result<()> {
        self.listen(tally)?;
        let tick_us = self.simulation.now_us();
        let reading = self.simulation.step()?.reading;
        let pieces = std::iter::from_fn(|| self.simulation.receive(u64::MAX));
        let bytes: Vec<u8> = pieces.flat_map(|(_, bytes)| bytes).collect();
        tally.readings += 1;
        tally.host_ticks += u64::from(reading.source == Source::Host);

        self.ticked = (tick_us, Instant::now());
        self.unanswered.push_back((reading.stamp, self.ticked.1));
        // What a full socket will not take is lost, and its command then counts as missing.
        match self.socket.write(&bytes) {
            Err(error) if error.kind() != ErrorKind::WouldBlock => {
                bail!("the daemon is gone: {error}")
            }
            _ => Ok(()),
        }
    }

    /// Takes whatever the daemon has sent.
    pub fn listen(&mut self, tally: &mut Tally) -> Result<()> {
        let mut buffer = [0; READ_BYTES];
        let mut bytes = match self.socket.read(&mut buffer) {
            Ok(0) => bail!("the daemon has closed a connection"),
            Ok(length) => &buffer[..length],
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
            Err(error) => bail!("the daemon is gone: {error}"),
        };
        let (now, (tick_us, ticked)) = (Instant::now(), self.ticked);
        self.simulation.send(bytes, tick_us + (now - ticked).as_micros() as u64);
        while let Some(frame) = self.deframer.next_frame(&mut bytes) {
            if let Ok(ToRobot::Command { reading, .. }) = frame.and_then(|frame| frame.decode())
                && let Some(index) = self.unanswered.iter().position(|&(stamp, _)| stamp == reading)
            {
                tally.add_command(now - self.unanswered[index].1);
                // The daemon answers in order, so it has passed over any that are older.
                self.unanswered.drain(..=index);
            }
        }
        Ok(())
    }
}
