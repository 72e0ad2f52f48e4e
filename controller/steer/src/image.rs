//! The *image* of steering rules, as a controller stores them: their bindings, then their program.
//!
//! `docs/protocol.md` lays it out. The kinds of record are part of the format: append to them, and
//! change none.

use sidestep_fuzzy::Program;

use crate::{Bindings, Effect, Quantity, Scale, Wedge};

const VERSION: u32 = 1;

/// The first record kind for outputs. The rest follow in the order of [`EFFECTS`].
const FIRST_EFFECT: u8 = 64;
const EFFECTS: [Effect; 9] = [
    Effect::Nothing,
    Effect::Deviation,
    Effect::Speed,
    Effect::Pull,
    Effect::ForwardSpeed,
    Effect::TurnRate,
    Effect::LeftWheel,
    Effect::RightWheel,
    Effect::Go,
];
const CRUISE: u8 = 128;
const NEVER_BACK_OFF: u8 = 129;

impl Quantity {
    /// The kind of its record, and the first and the count of its sectors.
    pub(crate) fn code(self) -> [u8; 3] {
        match self {
            Self::Direction => [0, 0, 0],
            Self::Range => [1, 0, 0],
            Self::Nearest(Wedge { first, count }) => [2, first, count],
            Self::NearestBearing(Wedge { first, count }) => [3, first, count],
            Self::GoalBearing => [4, 0, 0],
            Self::GoalDistance => [5, 0, 0],
            Self::Constant => [6, 0, 0],
            Self::Closing => [7, 0, 0],
            Self::Miss => [8, 0, 0],
            Self::MoverTime => [9, 0, 0],
            Self::Doubt => [10, 0, 0],
            Self::OwnSpeed => [11, 0, 0],
        }
    }

    fn from_code(code: [u8; 3]) -> Option<Self> {
        Some(match code {
            [0, 0, 0] => Self::Direction,
            [1, 0, 0] => Self::Range,
            [2, first, count] => Self::Nearest(Wedge::new(first, count)?),
            [3, first, count] => Self::NearestBearing(Wedge::new(first, count)?),
            [4, 0, 0] => Self::GoalBearing,
            [5, 0, 0] => Self::GoalDistance,
            [6, 0, 0] => Self::Constant,
            [7, 0, 0] => Self::Closing,
            [8, 0, 0] => Self::Miss,
            [9, 0, 0] => Self::MoverTime,
            [10, 0, 0] => Self::Doubt,
            [11, 0, 0] => Self::OwnSpeed,
            _ => return None,
        })
    }
}

fn record(([kind, first, count], scale): ([u8; 3], Scale)) -> impl Iterator<Item = u32> + Clone {
    let numbers = if scale == Scale::SAME { 0 } else { 2 };
    let head = u32::from_le_bytes([kind, first, count, numbers]);
    [head, scale.factor.to_bits(), scale.offset.to_bits()].into_iter().take(1 + numbers as usize)
}

/// The words of an image's records and of its program, if it is of this version.
fn split(image: &[u32]) -> Option<[&[u32]; 2]> {
    let (head, rest) = image.split_first().filter(|&(head, _)| head & 0xffff == VERSION)?;
    rest.split_at_checked((head >> 16) as usize).map(Into::into)
}

impl Bindings {
    /// The image of these bindings and of the `program` that they fit.
    pub fn image<'a>(&'a self, program: &Program<'a>) -> impl Iterator<Item = u32> + use<'a> {
        let inputs = self.inputs().iter().map(|&(quantity, scale)| (quantity.code(), scale));
        let outputs = self.outputs().iter().enumerate().map(|(index, &(effect, scale))| {
            let place = EFFECTS.iter().position(|&other| other == effect);
            (
                [
                    FIRST_EFFECT + place.expect("all are listed") as u8,
                    self.is_cautious(index).into(),
                    0,
                ],
                scale,
            )
        });
        let cruise = self.cruise().map(|factor| ([CRUISE, 0, 0], Scale { factor, offset: 0.0 }));
        let stays = (!self.controls().backs_off).then_some(([NEVER_BACK_OFF, 0, 0], Scale::SAME));
        let records = inputs.chain(outputs).chain(cruise).chain(stays).flat_map(record);
        let head = VERSION | (records.clone().count() as u32) << 16;
        [head].into_iter().chain(records).chain(program.words().iter().copied())
    }

    /// The program of an image, if the image is of this version and valid.
    pub fn check_image(image: &[u32]) -> Option<Program<'_>> {
        let program = Program::new(split(image)?[1]).ok()?;
        Self::default().read(image, &program).map(|()| program)
    }

    /// The two parts of an image that has already been validated, as for [`Program::reopen`].
    pub fn reopen_image(image: &[u32]) -> Option<(Self, Program<'_>)> {
        let (mut bindings, program) = (Self::default(), Program::reopen(split(image)?[1]).ok()?);
        bindings.read(image, &program).map(|()| (bindings, program))
    }

    /// Parses the records of an image, which must match its `program`. It works in place, since a
    /// board's stack has little room for copies.
    fn read(&mut self, image: &[u32], program: &Program) -> Option<()> {
        let [mut records, _] = split(image)?;
        while let Some((head, rest)) = records.split_first() {
            let [kind, first, count, numbers] = head.to_le_bytes();
            let scale;
            (scale, records) = match (numbers, rest) {
                (0, _) => (Scale::SAME, rest),
                (2, &[factor, offset, ref rest @ ..]) => {
                    (Scale { factor: f32::from_bits(factor), offset: f32::from_bits(offset) }, rest)
                }
                _ => return None,
            };
            self.take_record([kind, first, count], scale)?;
        }
        let fits = self.inputs().len() == program.input_count()
            && self.outputs().len() == program.output_count();
        (fits && self.check().is_ok()).then_some(())
    }

    fn take_record(&mut self, code: [u8; 3], scale: Scale) -> Option<()> {
        match code {
            [(0..FIRST_EFFECT), ..] => self.feed(Quantity::from_code(code)?, scale).ok(),
            [CRUISE, 0, 0] => self.set_cruise(scale.factor).ok(),
            [NEVER_BACK_OFF, 0, 0] => {
                self.never_back_off();
                Some(())
            }
            [kind, is_cautious @ (0 | 1), 0] => {
                self.drive(*EFFECTS.get(usize::from(kind - FIRST_EFFECT))?, scale).ok()?;
                if is_cautious == 1 { self.be_cautious().ok() } else { Some(()) }
            }
            _ => None,
        }
    }
}
