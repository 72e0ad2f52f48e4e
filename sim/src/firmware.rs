//! The real firmware as a simulated robot's board: the simulator's side of the plant channel.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use serde_json::json;
use sidestep_data::report::Report;
use sidestep_protocol::plant::{ToBoard, ToPlant};
use sidestep_protocol::{Deframer, FrameError, Robot, Scan, beams, encode};

use crate::qemu::{Qemu, TIMEOUT};
use crate::{Fault, Inputs, Outputs, Start, Target};

/// The emulator runs an instruction each nanosecond, and its processor's clock is 168 MHz.
const CYCLES_PER_INSTRUCTION: f64 = 0.168;

/// A firmware image, running in QEMU.
pub struct Firmware {
    image: PathBuf,
    qemu: Qemu,
    deframer: Deframer,
    /// What has been read from the plant's UART, and not decoded yet.
    unread: Vec<u8>,
    /// Whether it is known to be waiting for a start.
    is_waiting: bool,
    has_injected_fault: bool,
    /// The most instructions of a tick, from decoding its inputs to encoding its reading.
    max_instructions: u32,
    max_stack_bytes: u32,
}

/// Names the image, and says what an error of the sockets means.
fn explain(image: &Path, error: &io::Error) -> io::Error {
    let cause = match error.kind() {
        ErrorKind::WouldBlock | ErrorKind::TimedOut => {
            "it does not answer the simulator; is it Sidestep's firmware?".into()
        }
        ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe | ErrorKind::ConnectionReset => {
            "QEMU has ended; only version 7.2 is known to work".into()
        }
        _ => error.to_string(),
    };
    io::Error::other(format!("{}: {cause}", image.display()))
}

/// The frames that give `inputs` to a board, with any injected fault.
fn frames(inputs: &Inputs, injected: Option<ToBoard>) -> Vec<u8> {
    let Inputs { time_ms, travelled_m, speeds, gyro_rate, range_data, fault, .. } = *inputs;
    let emergency_stop = fault == Some(Fault::EmergencyStop);
    let mut frames =
        vec![encode(&ToBoard::Base { time_ms, travelled_m, speeds, emergency_stop, gyro_rate })];
    for (lidar, Scan { first_rad, step_rad, ranges }, taken_ms) in range_data.each_scan() {
        frames.extend(beams::pack(ranges));
        frames.push(encode(&ToBoard::Scan {
            lidar: lidar as u8,
            beams: ranges.len() as u16,
            first_rad,
            step_rad,
            taken_ms,
        }));
    }
    for &(ranger, range) in range_data.echoes {
        frames.push(encode(&ToBoard::Echo { ranger: ranger as u8, range: range.into() }));
    }
    frames.extend(injected.iter().chain([&ToBoard::Tick]).map(encode));
    frames.into_iter().flatten().collect()
}

impl Firmware {
    /// Starts QEMU on the ELF file `image`.
    pub fn start(image: &Path) -> Result<Self> {
        Ok(Self {
            image: image.into(),
            qemu: Qemu::start(image).map_err(|error| explain(image, &error))?,
            deframer: Deframer::new(),
            unread: Vec::new(),
            is_waiting: false,
            has_injected_fault: false,
            max_instructions: 0,
            max_stack_bytes: 0,
        })
    }

    fn receive(&mut self, deadline: Instant) -> io::Result<ToPlant> {
        loop {
            let mut rest = self.unread.as_slice();
            let message = self.deframer.next_frame(&mut rest).map(|frame| frame?.decode());
            self.unread.drain(..self.unread.len() - rest.len());
            match message {
                Some(Ok(message)) => return Ok(message),
                Some(Err(error @ FrameError::Version(_))) => {
                    return Err(io::Error::other(format!(
                        "{error}: build the firmware of this release"
                    )));
                }
                // A reset can cut a frame short.
                Some(Err(_)) => {}
                None => self.unread = self.qemu.plant.read(deadline)?,
            }
        }
    }

    fn try_boot(&mut self, Start { robot, pose, goal, boot, .. }: Start) -> io::Result<Robot> {
        let deadline = Instant::now() + TIMEOUT;
        while !std::mem::take(&mut self.is_waiting) && self.receive(deadline)? != ToPlant::Booted {}
        self.qemu.plant.write(&encode(&ToBoard::Start {
            robot: robot.clone(),
            pose,
            goal,
            boot,
        }))?;
        loop {
            match self.receive(deadline)? {
                ToPlant::Started(Ok(robot)) => return Ok(robot),
                ToPlant::Started(Err(reason)) => return Err(io::Error::other(reason.as_str())),
                _ => {}
            }
        }
    }

    fn try_tick(&mut self, inputs: &Inputs) -> io::Result<Outputs> {
        let deadline = Instant::now() + TIMEOUT;
        // The host's bytes go in first, so that it is certain which tick finds them.
        inputs.received.iter().try_for_each(|(_, bytes)| self.qemu.link.write(bytes))?;
        self.qemu.drain_link(deadline)?;
        let injected = match inputs.fault.filter(|_| !self.has_injected_fault) {
            Some(Fault::Hang) => Some(ToBoard::Hang),
            Some(Fault::Panic) => Some(ToBoard::Panic),
            _ => None,
        };
        self.has_injected_fault |= injected.is_some();
        self.qemu.plant.write(&frames(inputs, injected))?;

        let (mut outputs, mut has_wheels, mut owed) = (Outputs::default(), false, 0);
        while !(outputs.has_reset || has_wheels && outputs.reading.is_some()) {
            match self.receive(deadline)? {
                ToPlant::Booted => {
                    self.is_waiting = true;
                    return Ok(Outputs { has_reset: true, ..Outputs::default() });
                }
                ToPlant::Motors(None) => return Ok(Outputs::default()),
                ToPlant::Motors(Some(wheels)) => (outputs.wheels, has_wheels) = (wheels, true),
                ToPlant::Done { reading, cycles, stack_bytes, link_bytes, restarts } => {
                    (outputs.reading, outputs.has_reset) = (Some(reading), restarts);
                    owed = link_bytes.into();
                    let instructions = (f64::from(cycles) / CYCLES_PER_INSTRUCTION) as u32;
                    self.max_instructions = self.max_instructions.max(instructions);
                    self.max_stack_bytes = self.max_stack_bytes.max(stack_bytes);
                }
                _ => {}
            }
        }
        while outputs.sent.len() < owed {
            outputs.sent.extend(self.qemu.link.read(deadline)?);
        }
        Ok(outputs)
    }
}

impl Target for Firmware {
    fn describe(&self, report: &mut Report) {
        let Self { max_instructions: instructions, max_stack_bytes: stack_bytes, .. } = self;
        report.json["firmware"] =
            json!({ "instructions": instructions, "stack_bytes": stack_bytes });
        report.text += &format!(
            "  firmware   at most {instructions} instructions a tick, and {stack_bytes} bytes of \
             stack\n"
        );
    }

    fn boot(&mut self, start: Start) -> Result<Robot> {
        Ok(self.try_boot(start).map_err(|error| explain(&self.image, &error))?)
    }

    fn tick(&mut self, inputs: Inputs) -> Result<Outputs> {
        Ok(self.try_tick(&inputs).map_err(|error| explain(&self.image, &error))?)
    }
}
