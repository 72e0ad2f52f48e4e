//! Keeps many robots to the wall clock, on one thread.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::member::Member;
use super::tally::{DEADLINE, Tally};

const MAX_WARM_UP_TICKS: u32 = 400;
/// How often the robots that wait for a command look for it, which limits the precision.
const POLL: Duration = Duration::from_micros(100);

/// The robots, which take turns at even steps through each tick.
pub struct Fleet<'a> {
    members: Vec<Member<'a>>,
    tick: Duration,
    /// When the next tick is due to begin.
    due: Instant,
    pub tally: Tally,
}

impl<'a> Fleet<'a> {
    pub fn new(members: Vec<Member<'a>>, tick: Duration) -> Self {
        Self { members, tick, due: Instant::now(), tally: Tally::new() }
    }

    /// Reads commands until `time`, and at least once.
    fn listen_until(&mut self, time: Instant) -> Result<()> {
        loop {
            for member in self.members.iter_mut().filter(|member| member.is_waiting()) {
                member.listen(&mut self.tally)?;
            }
            let Some(rest) = time.checked_duration_since(Instant::now()) else { return Ok(()) };
            std::thread::sleep(rest.min(POLL));
        }
    }

    fn tick(&mut self) -> Result<()> {
        let count = self.members.len();
        for index in 0..count {
            self.listen_until(self.due + self.tick * index as u32 / count as u32)?;
            self.members[index].step(&mut self.tally)?;
        }
        self.due += self.tick;
        Ok(())
    }

    /// Ticks until each robot has shaken hands and been armed. Returns how many ticks that took.
    pub fn warm_up(&mut self) -> Result<u32> {
        let mut ticks = 0;
        while !self.members.iter().all(Member::has_been_steered) {
            ensure!(
                ticks < MAX_WARM_UP_TICKS,
                "the daemon had not armed every robot after {ticks} ticks"
            );
            self.tick()?;
            ticks += 1;
        }
        self.listen_until(self.due)?;
        Ok(ticks)
    }

    /// Counts every reading for `span`. Returns the time taken, since the last tick may overrun.
    pub fn measure(&mut self, span: Duration) -> Result<Duration> {
        let start = Instant::now();
        self.members.iter_mut().for_each(Member::forget);
        (self.tally, self.due) = (Tally::new(), start);
        while self.due.max(Instant::now()) < start + span {
            self.tick()?;
        }
        let end = self.due.max(Instant::now());
        self.listen_until(end + DEADLINE)?;
        Ok(end - start)
    }
}
