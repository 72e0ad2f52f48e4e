//! Puts measured figures into a robot's file, and leaves the rest of it as it was written.

use std::path::Path;

use sidestep_types::Pose;
use toml_edit::{Array, DocumentMut, Item, Value};

use super::{parse, text_of};
use crate::error::Result;
use crate::text::Text;

/// The settings to replace.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[expect(missing_docs, reason = "they are named as the file's settings are")]
pub struct Amendments {
    pub delay_ticks: Option<u8>,
    pub lag_ms: Option<u16>,
    pub acceleration: Option<f32>,
    pub turn_gain: Option<[f32; 2]>,
    pub pivot_m: Option<[f32; 2]>,
    /// That of the first lidar.
    pub mount: Option<Pose>,
    /// It is left out of a file that has no `[wheels]`.
    pub counts_a_metre: Option<f32>,
}

fn number(value: f32) -> Value {
    ((1e3 * f64::from(value)).round() / 1e3 + 0.0).into()
}

fn list<const N: usize>(values: [f32; N]) -> Value {
    Array::from_iter(values.map(number)).into()
}

/// The text of this preset or file, with `amendments`.
pub fn amend_robot(name_or_path: &Path, amendments: &Amendments) -> Result<String> {
    let Amendments { delay_ticks, lag_ms, acceleration, turn_gain, pivot_m, mount, counts_a_metre } =
        *amendments;
    let text = text_of(name_or_path)?;
    let mut file: DocumentMut = text.text.parse().map_err(|error| text.error(error))?;
    for (table, key, value) in [
        ("base", "delay_ticks", delay_ticks.map(|it| i64::from(it).into())),
        ("base", "lag_ms", lag_ms.map(|it| i64::from(it).into())),
        ("base", "acceleration", acceleration.map(number)),
        ("base", "turn_gain", turn_gain.map(list)),
        ("base", "pivot_m", pivot_m.map(list)),
        ("lidar", "mount", mount.map(|it| list([it.x, it.y, it.yaw.to_degrees()]))),
        ("wheels", "counts_a_metre", counts_a_metre.map(number)),
    ] {
        let table = file.as_table_mut().get_mut(table);
        let first = table.and_then(|it| if it.is_table_like() { Some(it) } else { it.get_mut(0) });
        if let (Some(table), Some(mut value)) = (first.and_then(Item::as_table_like_mut), value) {
            let old = table.entry(key).or_insert(Item::None);
            if let Some(old) = old.as_value() {
                *value.decor_mut() = old.decor().clone();
            }
            *old = value.into();
        }
    }
    let amended = Text { text: file.to_string(), ..text };
    parse(&amended).map_err(|error| {
        amended.error(format!("it cannot hold what was measured: {}", error.cause))
    })?;
    Ok(amended.text)
}
