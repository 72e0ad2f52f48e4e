//! Power-fail-safe storage of the robot's description and its rules.
//!
//! Each of two slots may hold a record, and the valid one with the later generation is used. A
//! change is written to the other slot, checksum last, so a power cut at any moment leaves either
//! the whole old record or the whole new one.
//!
//! A record is these words: [`FORMAT`], its generation, the robot's length in bytes, the rules'
//! length in words, the robot in postcard (padded to [`ROBOT_WORDS`]), the rules image, and the
//! CRC-32 of all that. A length of 0 means that there is none. A version 1 record has less room
//! for the robot, and is replaced by the next change.

use sidestep_protocol::{Refusal, Robot, rules_digest, version_1};

use crate::check_rules;
use crate::onboard::RULE_WORDS;

/// The first word of a record, which carries its version.
const FORMAT: u32 = u32::from_le_bytes(*b"SSK2");
const FORMAT_1: u32 = u32::from_le_bytes(*b"SSK1");
const HEADER_WORDS: usize = 4;
/// A description fits a frame, so it fits this.
const ROBOT_WORDS: usize = 256;
const RULES_AT: usize = HEADER_WORDS + ROBOT_WORDS;
const RULES_AT_1: usize = HEADER_WORDS + 128;

/// Two slots of memory that can be read in place, each of at least [`Store::SLOT_WORDS`].
///
/// A store verifies its writes by reading them back, so these methods report no errors.
pub trait Flash {
    /// What slot 0 or 1 holds.
    fn read(&self, slot: usize) -> &[u32];
    /// Makes a slot ready to be written, and leaves the other as it is.
    fn erase(&mut self, slot: usize);
    /// Writes a word that has not been written since its slot was erased.
    fn write(&mut self, slot: usize, index: usize, word: u32);
}

/// Plain memory.
impl<S: AsRef<[u32]> + AsMut<[u32]>> Flash for [S; 2] {
    fn read(&self, slot: usize) -> &[u32] {
        self[slot].as_ref()
    }

    fn erase(&mut self, slot: usize) {
        self[slot].as_mut().fill(u32::MAX);
    }

    fn write(&mut self, slot: usize, index: usize, word: u32) {
        self[slot].as_mut()[index] = word;
    }
}

/// A validated item that the host wants stored.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Keep<'a> {
    /// The robot's description.
    Robot(&'a Robot),
    /// A rules image.
    Rules(&'a [u32]),
}

/// The header of a valid record.
#[derive(Clone, Copy, Default, PartialEq)]
struct Record {
    slot: usize,
    generation: u32,
    robot_bytes: usize,
    rules_at: usize,
    rule_words: usize,
}

/// Keeps a description and rules in some flash.
#[derive(Clone, Debug)]
pub struct Store<F>(pub F);

impl Store<()> {
    /// The words that a slot must hold.
    pub const SLOT_WORDS: usize = RULES_AT + RULE_WORDS + 1;
}

impl<F: Flash> Store<F> {
    fn record(&self, slot: usize) -> Option<Record> {
        let words = self.0.read(slot);
        let &[format @ (FORMAT | FORMAT_1), generation, robot_bytes, rule_words] =
            words.first_chunk()?
        else {
            return None;
        };
        let (robot_bytes, rule_words) = (robot_bytes as usize, rule_words as usize);
        let rules_at = if format == FORMAT { RULES_AT } else { RULES_AT_1 };
        let (checksum, checked) = words.get(..=rule_words.checked_add(rules_at)?)?.split_last()?;
        let record = Record { slot, generation, robot_bytes, rules_at, rule_words };
        (*checksum == rules_digest(checked)).then_some(record)
    }

    fn newest(&self) -> Option<Record> {
        (0..2).filter_map(|slot| self.record(slot)).max_by_key(|record| record.generation)
    }

    /// The description that it holds.
    pub fn robot(&self) -> Option<Robot> {
        let Record { slot, robot_bytes, rules_at, .. } = self.newest()?;
        let mut bytes = [[0; 4]; ROBOT_WORDS];
        let words = &self.0.read(slot)[HEADER_WORDS..rules_at];
        bytes.iter_mut().zip(words).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
        let bytes = bytes.as_flattened().get(..robot_bytes)?;
        let robot: Robot = match rules_at {
            RULES_AT => postcard::from_bytes(bytes).ok()?,
            _ => postcard::from_bytes::<version_1::Robot>(bytes).ok()?.upgrade(),
        };
        robot.validate().is_ok().then_some(robot)
    }

    /// The rules image that it holds.
    pub fn rules(&self) -> Option<&[u32]> {
        let Record { slot, rules_at, rule_words, .. } = self.newest()?;
        Some(&self.0.read(slot)[rules_at..][..rule_words])
            .filter(|rules| check_rules(rules).is_ok())
    }

    /// Replaces the description or the rules, and leaves the other.
    ///
    /// # Errors
    /// If the write failed. The previous contents are then intact.
    pub fn keep(&mut self, item: Keep) -> Result<(), Refusal> {
        let old = self.newest().unwrap_or_default();
        let (slot, generation) = (1 - old.slot, old.generation + 1);
        let mut new = Record { slot, generation, robot_bytes: 0, rules_at: RULES_AT, ..old };
        let (mut robot, held) = ([[0; 4]; ROBOT_WORDS], self.robot());
        let description = match item {
            Keep::Robot(description) => Some(description),
            Keep::Rules(rules) => {
                new.rule_words = check_rules(rules).map(|()| rules.len())?;
                held.as_ref()
            }
        };
        if let Some(description) = description {
            let bytes = postcard::to_slice(description, robot.as_flattened_mut());
            new.robot_bytes = bytes.map_err(|_| Refusal::Storage)?.len();
        }
        let header = [FORMAT, new.generation, new.robot_bytes as u32, new.rule_words as u32];
        let word = |flash: &F, index: usize| match (item, index) {
            (_, ..HEADER_WORDS) => header[index],
            (_, ..RULES_AT) => u32::from_le_bytes(robot[index - HEADER_WORDS]),
            (Keep::Rules(rules), _) => rules[index - RULES_AT],
            (Keep::Robot(_), _) => flash.read(old.slot)[index - RULES_AT + old.rules_at],
        };

        let (flash, end) = (&mut self.0, RULES_AT + new.rule_words);
        flash.erase(new.slot);
        (0..end).for_each(|index| flash.write(new.slot, index, word(flash, index)));
        if (0..end).all(|index| flash.read(new.slot)[index] == word(flash, index)) {
            flash.write(new.slot, end, rules_digest(&flash.read(new.slot)[..end]));
        }
        if self.newest() == Some(new) { Ok(()) } else { Err(Refusal::Storage) }
    }
}
