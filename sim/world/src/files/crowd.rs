//! Recorded crowds, in the layout of the ETH and UCY sets: a frame, a person, x and y on each line.

use std::io::Cursor;

use sidestep_data::Table;
use sidestep_formats::error::Result;
use sidestep_formats::text::Text;
use sidestep_types::Point;

use super::numbers::coordinate;
use crate::people::BODY_RADIUS_M;
use crate::{Judging, People, Scene, Track, World};

const COLUMNS: [&str; 4] = ["frame", "person", "x", "y"];
const FRAMES_PER_S: f32 = 25.0;
const TIMEOUT_S: f32 = 60.0;
const MAX_PEOPLE: usize = 20_000;
/// Up to this time, `f32` holds milliseconds.
const MAX_DURATION_S: f32 = 10_000.0;
/// Up to this, it holds every whole number.
const MAX_NUMBER: f32 = (1 << 24) as f32;

pub(super) fn parse(text: &Text, id: String) -> Result<Scene> {
    let mut table = Table::from_reader(&text.path, Cursor::new(text.text.clone()), &COLUMNS)?;
    let mut values = Vec::new();
    while table.read_rows(&mut values)? {}
    let people = People::recorded(tracks(values.as_chunks_mut().0).map_err(|it| text.error(it))?);
    let judging = Judging { timeout_s: TIMEOUT_S, ..Judging::default() };
    Ok(Scene { id, world: World { people, ..World::default() }, judging, ..Scene::default() })
}

fn tracks(rows: &mut [[f32; 4]]) -> std::result::Result<Vec<Track>, String> {
    for (&[frame, person, x, y], row) in rows.iter().zip(1..) {
        if ![frame, person].iter().all(|it| it.abs() < MAX_NUMBER && it.fract() == 0.0) {
            return Err(format!(
                "row {row}: the frame {frame} and the person {person} must be whole numbers below \
                 {MAX_NUMBER}"
            ));
        }
        coordinate(x).and(coordinate(y)).map_err(|cause| format!("row {row}: {cause}"))?;
    }
    let first = rows.iter().map(|row| row[0]).reduce(f32::min).ok_or("it has no rows")?;
    rows.sort_by_key(|&[frame, person, ..]| (person as i32, frame as i32));
    if let Some([[frame, person, ..], _]) = rows.array_windows().find(|[a, b]| a[..2] == b[..2]) {
        return Err(format!("person {person} is in frame {frame} twice"));
    }
    if let Some([frame, ..]) = rows.iter().find(|it| it[0] - first > MAX_DURATION_S * FRAMES_PER_S)
    {
        return Err(format!("frame {frame} is more than {MAX_DURATION_S} s after the first"));
    }
    let people = rows.chunk_by(|one, other| one[1] == other[1]);
    let count = people.clone().count();
    if count > MAX_PEOPLE {
        return Err(format!("it has {count} people, and the limit is {MAX_PEOPLE}"));
    }
    let point = |&[frame, _, x, y]: &[f32; 4]| ((frame - first) / FRAMES_PER_S, Point::new(x, y));
    let track =
        |rows: &[_]| Track { radius_m: BODY_RADIUS_M, points: rows.iter().map(point).collect() };
    Ok(people.map(track).collect())
}
