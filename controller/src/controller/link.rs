//! The controller's side of the link: handling the host's messages, and sending its own.

use core::borrow::BorrowMut;
use core::fmt;

use sidestep_protocol::log::Level;
use sidestep_protocol::{
    Ack, Encoded, Goal, Order, PilotKind, Reading, Refusal, Side, Source, Stamp, StopCause, ToHost,
    ToRobot, Twist, Upload, encode,
};

use crate::{Controller, Keep, RuleMemory};

/// How many readings acknowledge a new description before the restart, in case some are lost.
const RESTART_DELAY_TICKS: u8 = 6;
/// Below this speed in m/s, a wheel is at rest.
const AT_REST: f32 = 0.02;

type Answer = Result<(), Refusal>;

impl<M: BorrowMut<RuleMemory>> Controller<M> {
    /// Takes bytes from the host, in pieces of any size. Whatever is not a valid frame is dropped.
    ///
    /// `keep` stores what the host uploads, as [`Store::keep`](crate::Store::keep) does. It is
    /// called only while the robot is disarmed and at rest, so it may take seconds.
    // Inlined, its buffers would lie on a board's stack under those of each scan, as would `poll_transmit`'s.
    #[inline(never)]
    pub fn handle_bytes(
        &mut self,
        mut bytes: &[u8],
        now_ms: u32,
        mut keep: impl FnMut(Keep) -> Answer,
    ) {
        while let Some(frame) = self.deframer.next_frame(&mut bytes) {
            match frame.and_then(|frame| frame.decode()) {
                Ok(ToRobot::Hello { session }) => self.greet(session),
                Ok(ToRobot::Command { reading, twist }) => {
                    self.failsafe.offer(reading, Some(twist), now_ms);
                }
                Ok(ToRobot::Proceed { reading }) => self.failsafe.offer(reading, None, now_ms),
                Ok(ToRobot::Scans { session, baud }) if self.is_our_host(session) => {
                    self.ask_for_scans(baud);
                }
                Ok(ToRobot::Aim { session, reading, old, new })
                    if self.is_our_host(session)
                        && self.failsafe.is_recent(reading, now_ms)
                        && old == self.reading.goal =>
                {
                    self.set_goal(new);
                }
                Ok(ToRobot::Order { session, id, reading, ref order }) => {
                    if *order == Order::Stop {
                        self.failsafe.stop(StopCause::Ordered);
                    }
                    if self.is_next(session, id)
                        && let Some(result) = self.execute(order, reading, now_ms, &mut keep)
                    {
                        self.reading.ack = Some(Ack { id, result });
                    }
                }
                _ => {}
            }
        }
    }

    fn greet(&mut self, session: u32) {
        if session != self.reading.session {
            (self.reading.session, self.reading.ack) = (session, None);
            self.failsafe.change_host();
            self.memory.borrow_mut().end_upload();
            self.ask_for_scans(0);
        }
        self.is_welcome_due = true;
    }

    fn ask_for_scans(&mut self, baud: u32) {
        self.relay.is_wanted = baud > 0;
        self.link_budget.limit(&self.robot, if baud > 0 { baud } else { u32::MAX });
    }

    fn is_our_host(&self, session: u32) -> bool {
        session != 0 && session == self.reading.session
    }

    /// Whether an order is from our host, and has not been carried out yet.
    fn is_next(&self, session: u32, id: u32) -> bool {
        let is_new = self.reading.ack.is_none_or(|ack| id.wrapping_sub(ack.id).cast_signed() > 0);
        self.is_our_host(session) && is_new
    }

    /// Executes an order. A stale one gets no answer, so its host repeats it with a newer reading.
    fn execute(
        &mut self,
        order: &Order,
        reading: Stamp,
        now_ms: u32,
        keep: &mut dyn FnMut(Keep) -> Answer,
    ) -> Option<Answer> {
        let (hazard, is_at_rest) = (self.hazard(now_ms), self.is_at_rest());
        let mut keep = |item: Keep| if is_at_rest { keep(item) } else { Err(Refusal::NotStopped) };
        match *order {
            Order::Stop => {}
            Order::StopSlipping => self.failsafe.stop(StopCause::WheelsSlip),
            _ if !self.failsafe.is_recent(reading, now_ms) => return None,
            Order::Arm => return self.failsafe.release(None, reading, hazard, now_ms),
            Order::Spin(_) if !is_at_rest => return Some(Err(Refusal::NotStopped)),
            Order::Spin(side) => return self.failsafe.release(Some(side), reading, hazard, now_ms),
            Order::Goal(goal) => self.set_goal(goal),
            Order::Pilot(pilot) => self.failsafe.set_pilot(pilot, now_ms),
            Order::Upload(ref step) => return Some(self.upload(step, keep)),
            Order::Robot(ref robot) => {
                let kept = keep(Keep::Robot(robot));
                return Some(kept.map(|()| self.ticks_to_restart = Some(RESTART_DELAY_TICKS)));
            }
            _ => return Some(Err(Refusal::Unsupported)),
        }
        Some(Ok(()))
    }

    fn is_at_rest(&self) -> bool {
        let speeds = self.odometry.speeds();
        self.failsafe.is_stopped()
            && self.reading.applied == Twist::ZERO
            && Side::BOTH.into_iter().all(|side| speeds.on(side).abs() < AT_REST)
    }

    /// Takes one step of an upload.
    fn upload(&mut self, step: &Upload, store: impl FnOnce(Keep) -> Answer) -> Answer {
        let rules = self.memory.borrow_mut();
        match *step {
            Upload::Begin { words } => rules.begin(words),
            Upload::Chunk { offset, ref words } => rules.put(offset, words),
            Upload::Commit { digest, keep } => {
                let approve = |image: &[u32]| if keep { store(Keep::Rules(image)) } else { Ok(()) };
                let result = rules.commit(digest, approve);
                rules.end_upload();
                result?;
                (self.reading.rules, self.reading.rules_are_kept) = (digest, keep);
                Ok(())
            }
            _ => Err(Refusal::Unsupported),
        }
    }

    /// Queues a line of up to 96 bytes for the host's log. Lines wait for a host and for spare
    /// bandwidth, and are dropped and counted while four are queued. They never delay a reading.
    pub fn log(&mut self, level: Level, words: fmt::Arguments) {
        self.logbook.write(level, self.reading.stamp.time_ms, words);
    }

    /// The next frame for the host. Call it straight after each tick, until it gives `None`. The
    /// frames of one tick come to at most 2,048 bytes.
    #[inline(never)]
    pub fn poll_transmit(&mut self) -> Option<Encoded> {
        let room = self.link_budget.room();
        let frame = self.next_frame(room);
        frame.as_ref().inspect(|frame| self.link_budget.spend(frame));
        frame
    }

    /// Each branch makes its frame where the caller wants it, since a copy takes a thousand instructions.
    #[inline(always)]
    fn next_frame(&mut self, room: usize) -> Option<Encoded> {
        if core::mem::take(&mut self.is_welcome_due) {
            Some(encode(&ToHost::Welcome {
                boot: self.failsafe.stamp().boot,
                robot: self.robot.clone(),
            }))
        } else if core::mem::take(&mut self.is_reading_due) {
            let frame = encode(&ToHost::Reading(self.reading));
            self.relay.note_room(room.saturating_sub(frame.len()));
            Some(frame)
        } else if self.reading.session == 0 {
            None
        } else {
            // A tick that has run the rules has no time for scans, if it was for the host or was cut.
            let Reading { pilot, source, goal, cut, .. } = self.reading;
            let has_run_rules = source == Source::Onboard && !matches!(goal, Goal::Face { .. });
            let is_spent = has_run_rules && (pilot == PilotKind::Host || cut.is_some());
            let held = self.memory.borrow_mut().spare().filter(|_| !is_spent);
            self.logbook.poll_transmit(room).or_else(|| self.relay.poll_transmit(held?, room))
        }
    }
}
