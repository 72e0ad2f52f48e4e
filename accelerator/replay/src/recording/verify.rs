//! Repeats a recording: a new pilot is handed all that the recorded one was, and must say the same.

mod onboard;
mod words;

use std::io::Read;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use sidestep_fuzzy::{Backend, DeviceError};
use sidestep_navigation::KnownMap;
use sidestep_pilot::{
    Entry, Event, HostSettings, Localising, Memory, Pilot, Plan, Planner, Rulebook,
};
use sidestep_protocol::{Reading, Robot};

use self::onboard::Onboard;
pub use self::onboard::OnboardTicks;
use crate::recording::{ReadError, Recording, Setup};

/// Why a recording could not be repeated.
#[derive(Debug, thiserror::Error)]
pub enum VerifyError {
    /// It could not be read.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The GPU failed.
    #[error(transparent)]
    Device(#[from] DeviceError),
}

/// What repeating a recording showed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdict {
    /// How many of the host's answers to readings were repeated.
    pub answers: u64,
    /// The ticks that the robot steered by itself.
    pub onboard_ticks: OnboardTicks,
    /// How many answers, orders and checked ticks differ.
    pub mismatches: u64,
    /// The first of those.
    pub first: Option<Difference>,
    /// From the first page to the last that was repeated.
    pub duration: Duration,
    /// How many pages the recorder dropped. Nothing after the first of them can be repeated.
    pub dropped: u64,
    /// Whether the file has lost its end.
    pub is_truncated: bool,
}

/// Something that was recorded, and what was done in its place this time.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// The time since the first page.
    pub time: Duration,
    /// The number of the newest reading.
    pub tick: u32,
    /// Whether it is the robot's own command that differs, and not the host's.
    pub is_onboard: bool,
    /// What was recorded, in words.
    pub recorded: String,
    /// What was done this time.
    pub repeated: String,
}

/// Repeats the rest of `recording` by `rulebook`, which may have other rules than its `setup`.
pub fn verify(
    recording: &mut Recording<impl Read>,
    setup: &Setup,
    rulebook: Rulebook,
) -> Result<Verdict, VerifyError> {
    let mut repeat = Repeat {
        onboard: Onboard::new(setup, &rulebook),
        host: Host::new(setup, rulebook),
        began: None,
        pilot: None,
        verdict: Verdict::default(),
    };
    let mut start = None;
    while let Some(page) = recording.next_page()? {
        repeat.verdict.dropped = repeat.verdict.dropped.saturating_add(page.dropped);
        if repeat.verdict.dropped > 0 {
            continue;
        }
        repeat.verdict.duration = page.time.saturating_sub(*start.get_or_insert(page.time));
        let repeated = Entry::all_of(page.entries).try_for_each(|entry| {
            repeat.take(entry.map_err(|bad| Fault::Journal(bad.to_string()))?)
        });
        repeated.map_err(|fault| match fault {
            Fault::Journal(cause) => VerifyError::Read(recording.damaged(cause)),
            Fault::Device(error) => error.into(),
        })?;
    }
    let (is_truncated, onboard_ticks) = (recording.is_truncated(), repeat.onboard.ticks);
    Ok(Verdict { is_truncated, onboard_ticks, ..repeat.verdict })
}

/// Why an entry could not be repeated.
enum Fault {
    Journal(String),
    Device(DeviceError),
}

struct Repeat {
    host: Host,
    onboard: Onboard,
    /// The pilot's session and settings, to which the next entry may add.
    began: Option<(NonZeroU32, HostSettings)>,
    pilot: Option<Pilot>,
    verdict: Verdict,
}

impl Repeat {
    fn take(&mut self, entry: Entry) -> Result<(), Fault> {
        if let Entry::Began { session, rules, overrides_kept_rules, baud } = entry {
            let settings =
                HostSettings { rules: rules.into(), overrides_kept_rules, baud, localising: None };
            self.pilot = Some(Pilot::with_journal(session, settings.clone()));
            self.began = Some((session, settings));
            return Ok(());
        }
        let headless = || Fault::Journal("the journal has lost its beginning".into());
        if let Entry::Localises { map, searches_at_once } = entry {
            let (session, settings) = self.began.take().ok_or_else(headless)?;
            let map = map.map(|map| KnownMap::new(map.into_owned(), Backend::Cpu).map(Arc::new));
            let map = map.transpose().map_err(|error| Fault::Journal(error.to_string()))?;
            let localising = Some(Localising { map, searches_at_once, survey: None });
            self.pilot =
                Some(Pilot::with_journal(session, HostSettings { localising, ..settings }));
            return Ok(());
        }
        let pilot = self.pilot.as_mut().ok_or_else(headless)?;
        let (waiting, mut recorded, mut received) = (pilot.outgoing().len(), None, &[][..]);
        match entry {
            Entry::Began { .. } | Entry::Localises { .. } => unreachable!("it has been dealt with"),
            Entry::Received(bytes) => {
                pilot.handle_bytes(bytes);
                received = bytes;
            }
            Entry::Answered { grant, frames } => {
                self.host.rulebook.force_budget(grant);
                pilot.answer(&mut self.host).map_err(Fault::Device)?;
                recorded = Some(frames);
                self.verdict.answers += 1;
            }
            Entry::Ordered { order, frames } => {
                pilot.order(order);
                recorded = Some(frames);
            }
            Entry::Cancelled(ticket) => pilot.cancel(ticket),
            Entry::Sent { left } => pilot.handle_sent(waiting.saturating_sub(left)),
        }
        pilot.drain_journal(|_| {});
        while let Some(event) = pilot.poll_event() {
            if let Event::Connected { robot, .. } = event {
                self.onboard.meet(*robot);
            }
        }

        while let Some((reading, repeated)) = self.onboard.next_mismatch(&mut received) {
            let describe = || [reading.applied, repeated].map(words::of_twist);
            self.verdict.count(reading.stamp.sequence, true, describe);
        }
        let sequence = pilot.latest().map_or(0, |reading| reading.stamp.sequence);
        if let Some(recorded) = recorded
            && let repeated = &pilot.outgoing()[waiting..]
            && recorded != repeated
        {
            self.verdict.count(sequence, false, || words::of_first_difference(recorded, repeated));
        }
        Ok(())
    }
}

impl Verdict {
    /// Whether all that the file holds was repeated, and came out the same.
    pub fn is_verified(&self) -> bool {
        self.mismatches == 0 && self.dropped == 0 && self.answers > 0
    }

    /// Counts a mismatch. If it is the first, `describe` says what was recorded and what repeated.
    fn count(&mut self, tick: u32, is_onboard: bool, describe: impl FnOnce() -> [String; 2]) {
        self.mismatches += 1;
        self.first.get_or_insert_with(|| {
            let [recorded, repeated] = describe();
            Difference { time: self.duration, tick, is_onboard, recorded, repeated }
        });
    }
}

/// Steers by a rulebook, but lends robots the recorded rules. With other rules it would begin an
/// upload that the recorded robot never acknowledges, and every answer would differ by that.
struct Host {
    rulebook: Rulebook,
    lent: Vec<(String, Arc<[u32]>)>,
}

impl Host {
    fn new(setup: &Setup, rulebook: Rulebook) -> Self {
        let lent = setup
            .rules
            .iter()
            .filter_map(|rules| Some((rules.robot.clone()?, rules.image.as_slice().into())));
        Self { rulebook, lent: lent.collect() }
    }
}

impl Planner for Host {
    fn plan(&mut self, memory: &mut Memory, reading: &Reading) -> Result<Plan, DeviceError> {
        self.rulebook.plan(memory, reading)
    }

    fn rules_for(&self, robot: &Robot) -> Option<&Arc<[u32]>> {
        self.lent.iter().find(|(name, _)| name == robot.name.as_str()).map(|(_, image)| image)
    }

    fn keeps_a_map(&self) -> bool {
        self.rulebook.keeps_a_map()
    }
}
