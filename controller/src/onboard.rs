//! The onboard pilot's rules, and their replacement.

use sidestep_protocol::{Reading, Refusal, Twist, rules_digest};
use sidestep_steer::{Bindings, Controls, Escape, Fusion, Guard, Policy, Query, Situation};

/// The maximum length of a controller's rules image.
#[doc(hidden)]
pub const RULE_WORDS: usize = 1536;
/// The maximum scratch memory that its program may need.
#[doc(hidden)]
pub const SCRATCH_FLOATS: usize = 256;

pub(crate) type Image = heapless::Vec<u32, RULE_WORDS>;

/// Whether a controller can hold and run a rules image.
///
/// # Errors
/// If the image is not valid, is longer than 1,536 words, or needs more than 256 of scratch.
pub fn check_rules(image: &[u32]) -> Result<(), Refusal> {
    let program = Bindings::check_image(image).ok_or(Refusal::BadRules)?;
    let fits = image.len() <= RULE_WORDS && program.scratch_len() <= SCRATCH_FLOATS;
    if fits { Ok(()) } else { Err(Refusal::TooLarge) }
}

/// A controller's 41 KiB of buffers: the active rules, one for an upload or else a scan for the host,
/// the guard's grid and the lidars' tracks. It is separate so that a board can keep it in a static, off its stack.
#[derive(Debug)]
pub struct RuleMemory {
    active: Image,
    incoming: Image,
    is_uploading: bool,
    pub(crate) guard: Guard,
    pub(crate) escape: Escape,
}

impl Default for RuleMemory {
    fn default() -> Self {
        Self::new()
    }
}

impl RuleMemory {
    /// Empty memory.
    pub const fn new() -> Self {
        Self {
            active: Image::new(),
            incoming: Image::new(),
            is_uploading: false,
            guard: Guard::BLANK,
            escape: Escape::BLANK,
        }
    }

    /// The upload buffer, while no upload is using it. The next upload overwrites it.
    pub(crate) fn spare(&mut self) -> Option<&mut Image> {
        (!self.is_uploading).then_some(&mut self.incoming)
    }

    /// Ends an upload, whether or not it was complete.
    pub(crate) fn end_upload(&mut self) {
        self.is_uploading = false;
        self.incoming.clear();
    }

    pub(crate) fn load(&mut self, image: &[u32]) -> Result<(), Refusal> {
        check_rules(image)?;
        self.active.clear();
        self.active.extend_from_slice(image).map_err(|_| Refusal::TooLarge)
    }

    /// The velocity that `policy` requests under these rules, whether they gave no answer, and how they steer.
    pub(crate) fn steer(
        &self,
        policy: &mut Policy,
        reading: &Reading,
        situation: &Situation,
    ) -> (Twist, bool, Controls) {
        let (bindings, program) =
            Bindings::reopen_image(&self.active).expect("it was checked on arrival");
        let query = Query::new(&program, &bindings, reading.senses(), policy.outlook(situation));
        let fusion = Fusion::of(&program, bindings.controls(), &query, &mut [0.0; SCRATCH_FLOATS]);
        (
            policy.steer(bindings.controls(), &fusion, situation),
            fusion.answered == 0,
            *bindings.controls(),
        )
    }

    pub(crate) fn begin(&mut self, words: u32) -> Result<(), Refusal> {
        self.incoming.resize(words as usize, 0).map_err(|_| Refusal::TooLarge)?;
        self.is_uploading = true;
        Ok(())
    }

    pub(crate) fn put(&mut self, offset: u32, words: &[u32]) -> Result<(), Refusal> {
        let rest = self.incoming.get_mut(offset as usize..).filter(|_| self.is_uploading);
        let place = rest.and_then(|rest| rest.get_mut(..words.len()));
        place.map(|place| place.copy_from_slice(words)).ok_or(Refusal::BadRules)
    }

    /// Activates the upload, if it is complete and valid, and `approve` accepts it.
    pub(crate) fn commit(
        &mut self,
        digest: u32,
        approve: impl FnOnce(&[u32]) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        if !self.is_uploading || digest != rules_digest(&self.incoming) {
            return Err(Refusal::BadRules);
        }
        check_rules(&self.incoming)?;
        approve(&self.incoming)?;
        self.active.clear();
        self.active.extend_from_slice(&self.incoming).map_err(|_| Refusal::TooLarge)
    }
}
