//! A reading as it is sent. Each sector is packed with its detail, which so takes no more room.

use core::array::from_fn;
use core::fmt;

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sidestep_types::{Cut, Detail, Pose, Range, SECTORS, Sector, Twist};

use crate::{Ack, Goal, PilotKind, Source, Stamp, State};

/// A sector's first byte has its kind in this many low bits, and its doubt above them.
const KIND_BITS: u8 = 3;
const UNKNOWN: u8 = 0;
const CLEAR: u8 = 1;
const TOO_CLOSE: u8 = 2;
const FIXED: u8 = 3;
const NO_RETURN: u8 = 4;
const MOVING: u8 = 5;

/// Declares the reading whose fields before its sectors are these, in the order of the wire.
macro_rules! reading {
    ($($field:ident: $type:ty,)*) => {
        #[derive(Serialize, Deserialize)]
        pub(super) struct Reading {
            $($field: $type,)*
            sectors: [Packed; SECTORS],
            cut: Option<Cut>,
        }

        impl From<super::Reading> for Reading {
            fn from(super::Reading { $($field,)* sectors, details, cut }: super::Reading) -> Self {
                Self { $($field,)* sectors: from_fn(|at| Packed(sectors[at], details[at])), cut }
            }
        }

        impl From<Reading> for super::Reading {
            fn from(Reading { $($field,)* sectors, cut }: Reading) -> Self {
                Self { $($field,)* sectors: sectors.map(|it| it.0), details: sectors.map(|it| it.1), cut }
            }
        }
    };
}

reading! {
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
    source: Source,
    guarded: bool,
    unfired: bool,
    sensor_age_ms: Option<u16>,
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
