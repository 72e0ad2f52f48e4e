//! The onboard pilot, and the rules that it steers by.

use sidestep_fuzzy::Estimate;
use sidestep_protocol::{Refusal, Upload, rules_digest};
use sidestep_robot::{Robot, Sectors, Twist};
use sidestep_steer::{Bindings, Fusion, Policy, Query, Situation};

/// The longest rules image that a controller holds.
pub(crate) const RULE_WORDS: usize = 1536;
const SCRATCH_FLOATS: usize = 256;

struct Image {
    words: [u32; RULE_WORDS],
    length: usize,
}

impl Image {
    const EMPTY: Self = Self { words: [0; RULE_WORDS], length: 0 };

    fn words(&self) -> &[u32] {
        &self.words[..self.length]
    }
}

/// Whether a controller can run `image`.
pub(crate) fn check(image: &[u32]) -> Result<(), Refusal> {
    let (_, program) = Bindings::from_image(image).ok_or(Refusal::BadRules)?;
    let fits = image.len() <= RULE_WORDS && program.scratch_len() <= SCRATCH_FLOATS;
    if fits { Ok(()) } else { Err(Refusal::TooLarge) }
}

pub(crate) struct Onboard {
    pub policy: Policy,
    pub digest: u32,
    active: Image,
    incoming: Image,
}

impl Onboard {
    pub fn new(robot: &Robot, image: &[u32]) -> Result<Self, Refusal> {
        check(image)?;
        let mut active = Image { length: image.len(), ..Image::EMPTY };
        active.words[..image.len()].copy_from_slice(image);
        Ok(Self {
            policy: Policy::new(robot),
            digest: rules_digest(image),
            active,
            incoming: Image::EMPTY,
        })
    }

    pub fn steer(&mut self, sectors: &Sectors, situation: &Situation) -> Twist {
        let (bindings, program) =
            Bindings::from_image(self.active.words()).expect("it was checked on arrival");
        let mut scratch = [0.0; SCRATCH_FLOATS];
        let mut estimates = [Estimate::default(); Bindings::MAX_OUTPUTS];
        let mut fusion = Fusion::EMPTY;
        for row in Query::new(&program, &bindings, sectors, self.policy.skew_rad()).rows() {
            let fired = program.evaluate(row, &mut scratch, &mut estimates);
            fusion.add(&bindings, &estimates, fired);
        }
        self.policy.steer(&fusion, situation)
    }

    /// Takes one step of an upload. Repeating a step does no harm.
    pub fn upload(&mut self, step: &Upload) -> Result<(), Refusal> {
        let incoming = &mut self.incoming;
        match *step {
            Upload::Begin { words } if words as usize > RULE_WORDS => {
                return Err(Refusal::TooLarge);
            }
            Upload::Begin { words } => incoming.length = words as usize,
            Upload::Chunk { offset, ref words } => {
                let rest = incoming.words[..incoming.length].get_mut(offset as usize..);
                let place = rest.and_then(|rest| rest.get_mut(..words.len()));
                place.ok_or(Refusal::BadRules)?.copy_from_slice(words);
            }
            Upload::Commit { digest } if digest != rules_digest(incoming.words()) => {
                return Err(Refusal::BadRules);
            }
            Upload::Commit { digest } => {
                check(incoming.words())?;
                self.active.words[..incoming.length].copy_from_slice(incoming.words());
                (self.active.length, self.digest) = (incoming.length, digest);
            }
            _ => return Err(Refusal::Unsupported),
        }
        Ok(())
    }
}
