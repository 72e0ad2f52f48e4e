//! What a rule base's inputs and outputs mean to a robot. `docs/reference/binding.md` is the
//! manual.
//!
//! Start from [`Bindings::default`], call [`feed`](Bindings::feed) for each input in turn and
//! [`drive`](Bindings::drive) for each output, and then [`check`](Bindings::check).

use sidestep_types::{SECTORS, Sector};

/// The index of an input or an output that is not bound.
pub(crate) const UNBOUND: u32 = u32::MAX;

/// A change of units: `offset + factor * x`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Scale {
    /// What a value is multiplied by. It is not 0.
    pub factor: f32,
    /// What is then added.
    pub offset: f32,
}

impl Scale {
    /// No change.
    pub const SAME: Self = Self { factor: 1.0, offset: 0.0 };

    #[inline]
    pub(crate) fn apply(self, x: f32) -> f32 {
        self.offset + self.factor * x
    }

    fn check(self) -> Result<(), InvalidBinding> {
        let is_valid = self.factor.is_normal() && self.offset.is_finite();
        if is_valid { Ok(()) } else { Err(InvalidBinding::Scale) }
    }
}

/// A range of adjacent sectors, counter-clockwise. It may wrap round behind the robot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wedge {
    pub(crate) first: u8,
    pub(crate) count: u8,
}

impl Wedge {
    /// Every sector.
    pub const ALL: Self = Self { first: 0, count: SECTORS as u8 };

    /// `count` sectors from index `first`, or `None` if either is out of range.
    pub fn new(first: u8, count: u8) -> Option<Self> {
        let is_valid = first < Self::ALL.count && (1..=Self::ALL.count).contains(&count);
        is_valid.then_some(Self { first, count })
    }

    pub(crate) fn middle_rad(self) -> f32 {
        let halves = (2 * self.first + self.count) % (2 * Self::ALL.count);
        0.5 * (f32::from(halves) - SECTORS as f32) * Sector::WIDTH_RAD
    }
}

/// What can feed an input. Distances are in metres, and bearings in radians to the left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    /// The bearing of each sector's obstacle. Sectors outside the input's range are left out.
    Direction,
    /// That obstacle's gap from the footprint.
    Range,
    /// The minimum gap in these sectors.
    Nearest(Wedge),
    /// The bearing of that nearest obstacle, or the wedge's middle if it is clear.
    NearestBearing(Wedge),
    /// The goal's bearing. With no goal, it is straight ahead.
    GoalBearing,
    /// The goal's distance. With no goal, it is the maximum.
    GoalDistance,
    /// Zero, so the input is the offset of its scale.
    Constant,
    /// The speed in m/s at which each sector's gap shrinks, by the robot's motion and the obstacle's.
    Closing,
    /// How far to the left that obstacle would pass if both kept their velocities.
    Miss,
    /// Its gap over that speed, if it moves itself and the gap shrinks. Otherwise it is the maximum.
    MoverTime,
    /// How far its gap may be out, either way.
    Doubt,
    /// The robot's own speed in m/s.
    OwnSpeed,
}

impl Quantity {
    /// Whether it is one of those that tell more of a sector than where its obstacle is.
    pub fn is_a_detail(self) -> bool {
        matches!(self, Self::Closing | Self::Miss | Self::MoverTime | Self::Doubt)
    }
}

/// What an output can drive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It does not steer.
    Nothing,
    /// The turn away from obstacles in radians, which the policy adds to the goal's bearing.
    Deviation,
    /// The share of top speed.
    Speed,
    /// The weight of the goal's attraction, from 0 to 1.
    Pull,
    /// The speed in m/s, which may be negative.
    ForwardSpeed,
    /// The turn rate in rad/s.
    TurnRate,
    /// The left wheel's speed in m/s.
    LeftWheel,
    /// The right wheel's.
    RightWheel,
    /// The robot only turns unless this is above 0.
    Go,
}

/// Where one part of the motion comes from: an output, scaled, or else the scale's offset.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub(crate) struct OutputBinding {
    pub output: u32,
    pub scale: Scale,
    /// Whether it takes the cautious end of the output's interval, and not the middle.
    pub is_cautious: bool,
}

impl OutputBinding {
    pub fn constant(value: f32) -> Self {
        Self { output: UNBOUND, scale: Scale { factor: 1.0, offset: value }, is_cautious: false }
    }

    pub fn is_bound(self) -> bool {
        self.output != UNBOUND
    }
}

/// What [`Fusion::turn`](crate::Fusion::turn) is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum Turning {
    /// An angle in radians, away from obstacles.
    Deviation,
    /// A turn rate in rad/s.
    Rate,
    /// How much faster the right wheel is than the left, in m/s.
    Wheels,
}

/// The outputs that steer, and how. `bindings.cuh` has the same struct.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Controls {
    /// With [`Turning::Wheels`], these two are the left wheel and the right.
    pub(crate) turn: OutputBinding,
    pub(crate) speed: OutputBinding,
    pub(crate) pull: OutputBinding,
    pub(crate) go: OutputBinding,
    pub(crate) turning: Turning,
    /// Whether the speed is a share of top speed, and not in m/s.
    pub(crate) speed_is_share: bool,
    /// Whether a robot that is stuck backs off and tries again.
    pub backs_off: bool,
}

impl Default for Controls {
    /// With no output bound, the robot heads for its goal at top speed.
    fn default() -> Self {
        let (turn, one) = (OutputBinding::constant(0.0), OutputBinding::constant(1.0));
        let turning = Turning::Deviation;
        Self {
            turn,
            speed: one,
            pull: one,
            go: one,
            turning,
            speed_is_share: true,
            backs_off: true,
        }
    }
}

impl Controls {
    /// Whether the fused answer is a deviation and a share of top speed, and not a velocity.
    pub fn are_advice(&self) -> bool {
        self.turning == Turning::Deviation && self.speed_is_share
    }
}

/// Why bindings cannot steer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidBinding {
    /// There are too many variables.
    #[error(
        "rules that steer have at most {} inputs and {} outputs",
        Bindings::MAX_INPUTS,
        Bindings::MAX_OUTPUTS
    )]
    TooMany,
    /// A scale's factor is zero, or a number is not finite.
    #[error("a scale must not be 0, and every number must be finite")]
    Scale,
    /// `direction` and `range` are not bound as a pair.
    #[error("one input takes `direction` and one takes `range`, or else none takes either")]
    HalfASector,
    /// An input tells of a sector, but the rules are not evaluated for each.
    #[error(
        "`closing`, `miss`, `mover_time` and `doubt` are each sector's, so they need `direction` and `range`"
    )]
    NoSector,
    /// An output has no cautious end.
    #[error("a wheel, or an output that does not steer, has no cautious end")]
    Caution,
    /// Two outputs drive the same part of the motion.
    #[error("another output drives that part of the motion already")]
    Clash,
    /// Only one wheel is driven.
    #[error("`left_wheel` and `right_wheel` go together")]
    OneWheel,
    /// The goal's pull would have no effect.
    #[error("`pull` goes with `deviation`, and not with a turn rate or wheels")]
    IdlePull,
    /// The cruising speed is out of range, or would have no effect.
    #[error("`cruise` is above 0 and at most 1, and is for rules with no output for the speed")]
    Cruise,
    /// No output steers.
    #[error("no output drives anything")]
    Idle,
}

/// Why a rule base cannot steer by its names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "rules that steer by their names have the two inputs `direction` and `range`, the output \
     `deviation`, and perhaps the outputs `speed` and `pull` and the inputs `closing`, `miss`, \
     `mover_time`, `doubt` and `own_speed`"
)]
#[non_exhaustive]
pub struct BindingsError;

/// Which sensed quantity feeds each input, and which part of the motion each output drives.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bindings {
    inputs: heapless::Vec<(Quantity, Scale), { Self::MAX_INPUTS }>,
    outputs: heapless::Vec<(Effect, Scale), { Self::MAX_OUTPUTS }>,
    cruise: Option<f32>,
    controls: Controls,
}

impl Bindings {
    /// The maximum number of inputs of a steering rule base.
    pub const MAX_INPUTS: usize = 16;
    /// The maximum number of outputs.
    pub const MAX_OUTPUTS: usize = 8;

    /// Binds variables by their names, in any letter case. Other outputs are ignored.
    pub fn by_name(inputs: &[&str], outputs: &[&str]) -> Result<Self, BindingsError> {
        fn named<T: Copy>(known: &[(&str, T)], name: &str) -> Option<T> {
            known.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, it)| it)
        }
        let quantities = [
            ("direction", Quantity::Direction),
            ("range", Quantity::Range),
            ("closing", Quantity::Closing),
            ("miss", Quantity::Miss),
            ("mover_time", Quantity::MoverTime),
            ("doubt", Quantity::Doubt),
            ("own_speed", Quantity::OwnSpeed),
        ];
        let effects =
            [("deviation", Effect::Deviation), ("speed", Effect::Speed), ("pull", Effect::Pull)];
        let mut bindings = Self::default();
        for name in inputs {
            let quantity = named(&quantities, name).ok_or(BindingsError)?;
            bindings.feed(quantity, Scale::SAME).map_err(|_| BindingsError)?;
        }
        for name in outputs {
            let effect = named(&effects, name).unwrap_or(Effect::Nothing);
            bindings.drive(effect, Scale::SAME).map_err(|_| BindingsError)?;
        }
        let steers = bindings.is_per_sector() && bindings.output(Effect::Deviation).is_some();
        if steers && bindings.check().is_ok() { Ok(bindings) } else { Err(BindingsError) }
    }

    /// Binds the next input to `quantity`, scaled.
    pub fn feed(&mut self, quantity: Quantity, scale: Scale) -> Result<(), InvalidBinding> {
        scale.check()?;
        if matches!(quantity, Quantity::Direction | Quantity::Range)
            && self.input(quantity).is_some()
        {
            return Err(InvalidBinding::HalfASector);
        }
        self.inputs.push((quantity, scale)).map_err(|_| InvalidBinding::TooMany)
    }

    /// Binds the next output, scaled, to `effect`.
    pub fn drive(&mut self, effect: Effect, scale: Scale) -> Result<(), InvalidBinding> {
        scale.check()?;
        let (controls, output) = (&mut self.controls, self.outputs.len() as u32);
        self.outputs.push((effect, scale)).map_err(|_| InvalidBinding::TooMany)?;
        match effect {
            Effect::TurnRate => controls.turning = Turning::Rate,
            Effect::LeftWheel => controls.turning = Turning::Wheels,
            Effect::ForwardSpeed | Effect::RightWheel => controls.speed_is_share = false,
            _ => {}
        }
        let binding = match effect {
            Effect::Nothing => return Ok(()),
            Effect::Deviation | Effect::TurnRate | Effect::LeftWheel => &mut controls.turn,
            Effect::Speed | Effect::ForwardSpeed | Effect::RightWheel => &mut controls.speed,
            Effect::Pull => &mut controls.pull,
            Effect::Go => &mut controls.go,
        };
        let old = core::mem::replace(binding, OutputBinding { output, scale, is_cautious: false });
        if old.is_bound() { Err(InvalidBinding::Clash) } else { Ok(()) }
    }

    /// Has the output that was bound last take the cautious end of its interval: that which turns
    /// more, or else that which is nearer to standing still.
    pub fn be_cautious(&mut self) -> Result<(), InvalidBinding> {
        let binding = match self.outputs.last().map(|&(effect, _)| effect) {
            Some(Effect::Deviation | Effect::TurnRate) => &mut self.controls.turn,
            Some(Effect::Speed | Effect::ForwardSpeed) => &mut self.controls.speed,
            Some(Effect::Pull) => &mut self.controls.pull,
            Some(Effect::Go) => &mut self.controls.go,
            _ => return Err(InvalidBinding::Caution),
        };
        binding.is_cautious = true;
        Ok(())
    }

    /// Whether the output with this index [takes its cautious end](Self::be_cautious).
    pub fn is_cautious(&self, output: usize) -> bool {
        let Controls { turn, speed, pull, go, .. } = self.controls;
        [turn, speed, pull, go].iter().any(|it| it.is_cautious && it.output as usize == output)
    }

    /// Sets the share of top speed, after every output has been bound and none to the speed.
    pub fn set_cruise(&mut self, share: f32) -> Result<(), InvalidBinding> {
        if self.controls.speed.is_bound() || !(share > 0.0 && share <= 1.0) {
            return Err(InvalidBinding::Cruise);
        }
        (self.cruise, self.controls.speed) = (Some(share), OutputBinding::constant(share));
        Ok(())
    }

    /// Disables the policy's recovery, in which a stuck robot backs off.
    pub fn never_back_off(&mut self) {
        self.controls.backs_off = false;
    }

    /// Checks that the bindings are complete and consistent.
    pub fn check(&self) -> Result<(), InvalidBinding> {
        let Controls { turn, speed, pull, go, turning, .. } = self.controls;
        if self.is_per_sector() != self.input(Quantity::Range).is_some() {
            Err(InvalidBinding::HalfASector)
        } else if !self.is_per_sector() && self.inputs.iter().any(|it| it.0.is_a_detail()) {
            Err(InvalidBinding::NoSector)
        } else if (turning == Turning::Wheels) != self.output(Effect::RightWheel).is_some() {
            Err(InvalidBinding::OneWheel)
        } else if pull.is_bound() && turning != Turning::Deviation {
            Err(InvalidBinding::IdlePull)
        } else if !(turn.is_bound() || speed.is_bound() || go.is_bound()) {
            Err(InvalidBinding::Idle)
        } else {
            Ok(())
        }
    }

    /// What feeds each input.
    pub fn inputs(&self) -> &[(Quantity, Scale)] {
        &self.inputs
    }

    /// What each output drives.
    pub fn outputs(&self) -> &[(Effect, Scale)] {
        &self.outputs
    }

    pub(crate) fn cruise(&self) -> Option<f32> {
        self.cruise
    }

    /// The outputs, by the part of the motion that each drives.
    pub fn controls(&self) -> &Controls {
        &self.controls
    }

    /// The first input that takes `quantity`.
    pub fn input(&self, quantity: Quantity) -> Option<usize> {
        self.inputs.iter().position(|&(other, _)| other == quantity)
    }

    /// The first output that drives `effect`.
    pub fn output(&self, effect: Effect) -> Option<usize> {
        self.outputs.iter().position(|&(other, _)| other == effect)
    }

    /// Whether the rules are evaluated for each sector, and not once a tick.
    pub fn is_per_sector(&self) -> bool {
        self.input(Quantity::Direction).is_some()
    }

    /// Whether the row for a fixed obstacle follows from its direction and range alone.
    pub fn sees_only_a_sector(&self) -> bool {
        self.has_fixed_clear_rows() && self.input(Quantity::Closing).is_none()
    }

    /// Whether the only inputs are one sector's, so that a clear sector always gives the same row.
    pub fn has_fixed_clear_rows(&self) -> bool {
        let is_own = |&(it, _): &(Quantity, Scale)| {
            it.is_a_detail() || matches!(it, Quantity::Direction | Quantity::Range)
        };
        self.is_per_sector() && self.inputs.iter().all(is_own)
    }

    /// Whether an input depends on how obstacles move.
    pub fn sees_movers(&self) -> bool {
        self.inputs.iter().any(|&(it, _)| it.is_a_detail() && it != Quantity::Doubt)
    }
}
