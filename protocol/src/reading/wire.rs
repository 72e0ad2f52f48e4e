//! A reading as it is sent. Each sector is packed with its detail, which so takes no more room.
//! A detour is part of the source.

use core::array::from_fn;
use core::fmt;

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sidestep_types::{Cut, Detail, Detour, Pose, Range, SECTORS, Sector, Twist};

use crate::{Ack, Goal, PilotKind, Stamp, State};

/// A sector's first byte has its kind in this many low bits, and its doubt above them.
const KIND_BITS: u8 = 3;
const UNKNOWN: u8 = 0;
const CLEAR: u8 = 1;
const TOO_CLOSE: u8 = 2;
const FIXED: u8 = 3;
const NO_RETURN: u8 = 4;
const MOVING: u8 = 5;

#[derive(Serialize, Deserialize)]
enum Source {
    Brake,
    Host,
    Onboard,
    Detour(Detour),
}

impl Source {
    fn new(source: crate::Source, detour: Option<Detour>) -> Self {
        match source {
            crate::Source::Brake => Self::Brake,
            crate::Source::Host => Self::Host,
            crate::Source::Onboard => detour.map_or(Self::Onboard, Self::Detour),
        }
    }

    fn split(self) -> (crate::Source, Option<Detour>) {
        match self {
            Self::Brake => (crate::Source::Brake, None),
            Self::Host => (crate::Source::Host, None),
            Self::Onboard => (crate::Source::Onboard, None),
            Self::Detour(detour) => (crate::Source::Onboard, Some(detour)),
        }
    }
}

/// Declares the reading with these fields before its source, and these between that and its sectors.
macro_rules! reading {
    ({ $($field:ident: $type:ty,)* } { $($later:ident: $later_type:ty,)* }) => {
        #[derive(Serialize, Deserialize)]
        pub(super) struct Reading {
            $($field: $type,)*
            source: Source,
            $($later: $later_type,)*
            sectors: [Packed; SECTORS],
            cut: Option<Cut>,
        }

        impl From<super::Reading> for Reading {
            fn from(reading: super::Reading) -> Self {
                let super::Reading { $($field,)* source, detour, $($later,)* sectors, details, cut } = reading;
                let sectors = from_fn(|at| Packed(sectors[at], details[at]));
                Self { $($field,)* source: Source::new(source, detour), $($later,)* sectors, cut }
            }
        }

        impl From<Reading> for super::Reading {
            fn from(Reading { $($field,)* source, $($later,)* sectors, cut }: Reading) -> Self {
                let (source, detour) = source.split();
                let (sectors, details) = (sectors.map(|it| it.0), sectors.map(|it| it.1));
                Self { $($field,)* source, detour, $($later,)* sectors, details, cut }
            }
        }
    };
}

reading! {
    {
        stamp: Stamp,
        session: u32,
        ack: Option<Ack>,
        state: State,
        pilot: PilotKind,
        goal: Goal,
        rules: u32,
        rules_are_kept: bool,
        pose: Pose,
        twist: Twist,
        applied: Twist,
    } {
        guarded: bool,
        unfired: bool,
        sensor_age_ms: Option<u16>,
    }
}

#[derive(Clone, Copy)]
struct Packed(Sector, Detail);

impl Serialize for Packed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(Sector { range, bearing_rad }, detail) = *self;
        let head = |kind: u8| kind | detail.doubt_cm << KIND_BITS;
        let kind = match range {
            Range::Distance(gap_m) if detail.is_moving() => {
                let bearing = ((bearing_rad / Detail::BEARING_STEP_RAD) as i16).to_le_bytes();
                return (head(MOVING), gap_m, (bearing, detail.velocity)).serialize(serializer);
            }
            Range::Distance(gap_m) => {
                return (head(FIXED), gap_m, bearing_rad).serialize(serializer);
            }
            Range::Unknown => UNKNOWN,
            Range::Clear => CLEAR,
            Range::TooClose => TOO_CLOSE,
            Range::NoReturn => NO_RETURN,
        };
        (head(kind), bearing_rad).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Packed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_tuple(3, Unpacker)
    }
}

struct Unpacker;

fn next<'de, T: Deserialize<'de>, A: SeqAccess<'de>>(parts: &mut A) -> Result<T, A::Error> {
    parts.next_element()?.ok_or_else(|| Error::custom("a sector is cut short"))
}

impl<'de> Visitor<'de> for Unpacker {
    type Value = Packed;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a sector")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut parts: A) -> Result<Packed, A::Error> {
        let head: u8 = next(&mut parts)?;
        let (kind, doubt_cm) = (head % (1 << KIND_BITS), head >> KIND_BITS);
        let range = match kind {
            UNKNOWN => Range::Unknown,
            CLEAR => Range::Clear,
            TOO_CLOSE => Range::TooClose,
            FIXED | MOVING => Range::Distance(next(&mut parts)?),
            NO_RETURN => Range::NoReturn,
            _ => return Err(Error::custom("a sector is of an unknown kind")),
        };
        let (bearing_rad, velocity) = if kind == MOVING {
            let (bearing, velocity) = next(&mut parts)?;
            (f32::from(i16::from_le_bytes(bearing)) * Detail::BEARING_STEP_RAD, velocity)
        } else {
            (next(&mut parts)?, [0; 2])
        };
        Ok(Packed(Sector { range, bearing_rad }, Detail { velocity, doubt_cm }))
    }
}
