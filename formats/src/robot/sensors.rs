//! The sensors' tables of a robot file.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use sidestep_types::{Lidar, LidarModel, Pose, Sensor, Sonars, Switches};
use toml::Spanned;

use crate::error::{Result, listed};
use crate::text::{Text, same_name};

const LIDAR_MODELS: [(&str, LidarModel); 3] =
    [("ld06", LidarModel::Ld06), ("ld19", LidarModel::Ld06), ("rplidar-a1", LidarModel::RplidarA1)];
/// The default span of a cliff sensor.
const CLIFF_SPAN_DEG: f32 = 60.0;

/// One table, as `[lidar]`, or any number of them, as `[[lidar]]`.
pub(super) struct Tables<T>(pub Vec<T>);

impl<T> Default for Tables<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

// An untagged enum would lose the place and the cause of an error.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for Tables<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        struct Either<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Either<T> {
            type Value = Vec<T>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a table, or a list of tables")
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> std::result::Result<Vec<T>, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map)).map(|one| vec![one])
            }

            fn visit_seq<A: SeqAccess<'de>>(
                self,
                list: A,
            ) -> std::result::Result<Vec<T>, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(list))
            }
        }
        deserializer.deserialize_any(Either(PhantomData)).map(Self)
    }
}

/// A short list of numbers, such as x and y in metres and yaw in degrees.
pub(super) type Numbers = Spanned<Vec<f32>>;

/// Exactly `N` numbers, or else an error that says what `form` they take.
pub(super) fn exactly<const N: usize>(
    text: &Text,
    numbers: &Numbers,
    form: &str,
) -> Result<[f32; N]> {
    numbers.get_ref().as_slice().try_into().map_err(|_| text.error_in(numbers, form))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct LidarSpec {
    model: Option<Spanned<String>>,
    mount: Option<Numbers>,
    #[serde(default)]
    upside_down: bool,
    beams: u16,
    fov_deg: f32,
    min_range_m: f32,
    max_range_m: f32,
    period_ms: Option<u16>,
    #[serde(default)]
    ignore_deg: Vec<Numbers>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SonarsSpec {
    mounts: Vec<Numbers>,
    cone_deg: f32,
    min_range_m: f32,
    max_range_m: f32,
    period_ms: Option<u16>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SwitchesSpec {
    mounts: Vec<Numbers>,
    span_deg: Option<f32>,
    period_ms: Option<u16>,
}

fn lidar_model(text: &Text, name: &Spanned<String>) -> Result<LidarModel> {
    let known = LIDAR_MODELS.into_iter().find(|(known, _)| same_name(known, name.get_ref()));
    known.map(|(_, model)| model).ok_or_else(|| {
        let names = listed(LIDAR_MODELS.map(|(name, _)| name));
        text.error_in(name, format!("the lidars that have a driver are {names}"))
    })
}

fn pose(text: &Text, mount: &Numbers) -> Result<Pose> {
    let [x, y, degrees] = exactly(text, mount, "a mount is [x, y, yaw in degrees]")?;
    Ok(Pose::new(x, y, degrees.to_radians()))
}

impl LidarSpec {
    pub fn build(&self, text: &Text) -> Result<Sensor> {
        let mut lidar =
            Lidar::new(self.beams, self.fov_deg.to_radians(), self.min_range_m, self.max_range_m);
        lidar.mount = self.mount.as_ref().map_or(Ok(lidar.mount), |mount| pose(text, mount))?;
        lidar.model = self.model.as_ref().map(|name| lidar_model(text, name)).transpose()?;
        lidar.upside_down = self.upside_down;
        lidar.period_ms = self.period_ms.unwrap_or(lidar.period_ms);
        for (index, span) in self.ignore_deg.iter().enumerate() {
            let too_many = format!("a lidar ignores at most {} spans", Lidar::MAX_IGNORED);
            let place =
                lidar.ignored_rad.get_mut(index).ok_or_else(|| text.error_in(span, too_many))?;
            let [from, to] = exactly(text, span, "a span is [from, to], counter-clockwise")?;
            *place = [from, if to < from { to + 360.0 } else { to }].map(f32::to_radians);
        }
        Ok(Sensor::Lidar(lidar))
    }
}

impl SonarsSpec {
    /// `what` is their name in an error.
    pub fn build(&self, text: &Text, what: &str) -> Result<Sonars> {
        let mut sonars =
            Sonars::new(self.cone_deg.to_radians(), self.min_range_m, self.max_range_m);
        sonars.period_ms = self.period_ms.unwrap_or(sonars.period_ms);
        for mount in &self.mounts {
            let too_many =
                |_| text.error_in(mount, format!("a table has at most {} {what}", Sonars::MAX));
            sonars.mounts.push(pose(text, mount)?).map_err(too_many)?;
        }
        Ok(sonars)
    }
}

impl SwitchesSpec {
    /// By default, bumpers share half of the outline between them.
    pub fn bumpers(&self, text: &Text) -> Result<Sensor> {
        self.build(text, 180.0 / self.mounts.len().max(1) as f32).map(Sensor::Bumpers)
    }

    pub fn cliffs(&self, text: &Text) -> Result<Sensor> {
        self.build(text, CLIFF_SPAN_DEG).map(Sensor::Cliffs)
    }

    fn build(&self, text: &Text, usual_span_deg: f32) -> Result<Switches> {
        let mut switches = Switches::new(self.span_deg.unwrap_or(usual_span_deg).to_radians());
        switches.period_ms = self.period_ms.unwrap_or(switches.period_ms);
        for mount in &self.mounts {
            let [x, y] = exactly(text, mount, "a switch's mount is [x, y]")?;
            let too_many =
                |_| text.error_in(mount, format!("a table has at most {} switches", Switches::MAX));
            let place = sidestep_types::Point::new(x, y);
            switches.mounts.push(Pose::new(x, y, place.bearing())).map_err(too_many)?;
        }
        Ok(switches)
    }
}
