//! ROS occupancy maps: a YAML file that names an image. Cells are classed as by Nav2's map server.

use std::io::Cursor;
use std::path::Path;

use image::{DynamicImage, ImageReader, Limits};
use serde::{Deserialize, Serialize};
use serde_yaml_ng::{Mapping, Value};
use sidestep_formats::error::Result;
use sidestep_formats::paths::has_extension;
use sidestep_formats::text::{Text, same_name};
use sidestep_formats::{FormatError, OutputFile, claims, files};
use sidestep_types::Pose;

/// Further from the origin than this, `f32` no longer holds millimetres.
const MAX_RANGE_M: f64 = 10_000.0;
const YAML_LIMIT_BYTES: usize = 16 << 10;
const IMAGE_LIMIT_MIB: u64 = 256;
const MAX_PIXELS_PER_SIDE: u32 = 12_000;
/// The grey that ROS's map saver writes for unknown cells.
const UNKNOWN_GREY: usize = 205;

/// What a map says of a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Occupancy {
    /// Nothing is there.
    Free,
    /// Something is.
    Occupied,
    /// It is not known.
    Unknown,
}

/// A map of square cells.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RosMap {
    /// The outer corner of the first cell. Rows run along this pose's x axis.
    pub origin: Pose,
    /// The side of a cell.
    pub cell_m: f32,
    /// The cells in a row.
    pub width: usize,
    /// From the bottom row up.
    pub cells: Vec<Occupancy>,
}

impl RosMap {
    /// Reads the YAML file at `path`, and the image that it names.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&Text::read(path, 1)?)
    }

    /// Likewise, for a YAML file that has been read.
    pub fn parse(text: &Text) -> Result<Self> {
        parse(text)
    }

    /// Checks that a map can be saved to `path`, with its image beside it.
    pub fn check_path(path: &Path) -> Result<()> {
        if !(has_extension(path, "yaml") || has_extension(path, "yml")) {
            return Err(FormatError::new(path, "a map's name must end in .yaml"));
        }
        let image = path.with_extension("pgm");
        claims::output(&image, "the map's image")?;
        OutputFile::check(path).and_then(|()| OutputFile::check(&image))
    }

    /// Writes it as Nav2's map saver would: YAML at `path`, and a PGM image beside that.
    pub fn save(&self, path: &Path) -> Result<()> {
        let (image, height) = (path.with_extension("pgm"), self.cells.len() / self.width);
        let mut bytes = format!("P5\n{} {height}\n255\n", self.width).into_bytes();
        bytes.extend(self.cells.rchunks(self.width).flatten().map(|cell| match cell {
            Occupancy::Free => 254,
            Occupancy::Occupied => 0,
            Occupancy::Unknown => UNKNOWN_GREY as u8,
        }));
        OutputFile::save(&image, bytes)?;
        // A JSON string is also a YAML one.
        let name = serde_json::json!(image.file_name().unwrap_or_default().to_string_lossy());
        let (Pose { x, y, yaw }, cell_m) = (self.origin, self.cell_m);
        let yaml = format!(
            "image: {name}\nmode: trinary\nresolution: {cell_m}\norigin: [{x:.4}, {y:.4}, {yaw:.4}]\n\
             negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
        );
        OutputFile::save(path, yaml)
    }
}

/// The fields of the YAML file.
struct Fields<'a> {
    text: &'a Text,
    mapping: Mapping,
}

impl Fields<'_> {
    /// The field `name`, converted. One that is absent is an error, unless it has a `default`.
    fn get<T>(
        &self,
        name: &str,
        expected: &str,
        default: Option<T>,
        convert: impl Fn(&Value) -> Option<T>,
    ) -> Result<T> {
        let is_named =
            |(key, _): &(&Value, &Value)| key.as_str().is_some_and(|key| same_name(key, name));
        let Some((_, value)) = self.mapping.iter().find(is_named) else {
            return default
                .ok_or_else(|| self.text.error(format!("a ROS map needs the field `{name}`")));
        };
        convert(value).ok_or_else(|| {
            let error = self.text.error(format!("`{name}` must be {expected}"));
            let line = self.text.text.lines().position(|line| line.trim_start().starts_with(name));
            FormatError { line: line.map(|index| index + 1), ..error }
        })
    }
}

fn float(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

fn number(value: &Value) -> Option<f64> {
    float(value).filter(|&number| number.abs() <= MAX_RANGE_M)
}

/// The map savers write this as the yaw of a map whose orientation was never set.
fn is_nan(value: &Value) -> bool {
    float(value).is_some_and(f64::is_nan)
}

fn parse(text: &Text) -> Result<RosMap> {
    if text.text.len() > YAML_LIMIT_BYTES {
        return Err(text.error("it is larger than the limit of 16 KiB for a map's YAML"));
    }
    let mapping = serde_yaml_ng::from_str(&text.text)
        .map_err(|error| text.error(format!("it is not a ROS map's YAML: {error}")))?;
    let fields = Fields { text, mapping };
    let image =
        fields.get("image", "a file's name", None, |value| value.as_str().map(String::from))?;
    let cell_m = fields.get("resolution", "from 0.001 to 10", None, |value| {
        number(value).filter(|cell| (1e-3..=10.0).contains(cell))
    })?;
    let origin = fields.get(
        "origin",
        &format!("[x, y, yaw], each a number within ±{MAX_RANGE_M}"),
        None,
        |value| {
            let [x, y, yaw] = value.as_sequence()?.as_slice() else { return None };
            let yaw = if is_nan(yaw) { 0.0 } else { number(yaw)? };
            Some(Pose::new(number(x)? as f32, number(y)? as f32, yaw as f32))
        },
    )?;
    let negate = fields.get("negate", "0, 1, true or false", Some(false), |value| {
        value.as_bool().or_else(|| {
            number(value).filter(|&flag| flag == 0.0 || flag == 1.0).map(|flag| flag == 1.0)
        })
    })?;
    let share = |value: &Value| number(value).filter(|share| (0.0..=1.0).contains(share));
    let occupied = fields.get("occupied_thresh", "from 0 to 1", Some(0.65), share)?;
    let free = fields.get("free_thresh", "from 0 to `occupied_thresh`", Some(0.196), |value| {
        share(value).filter(|&free| free <= occupied)
    })?;
    let mode = fields.get("mode", "trinary, scale or raw", Some("trinary"), |value| {
        ["trinary", "scale", "raw"]
            .into_iter()
            .find(|mode| value.as_str().is_some_and(|given| same_name(given, mode)))
    })?;

    let classes = std::array::from_fn(|grey| {
        let occupancy = match (mode, negate) {
            ("raw", _) => grey as f32 / 100.0,
            (_, true) => grey as f32 / 255.0,
            (_, false) => (255 - grey) as f32 / 255.0,
        };
        match occupancy {
            _ if occupancy <= free as f32 => Occupancy::Free,
            _ if (occupied as f32..=1.0).contains(&occupancy) => Occupancy::Occupied,
            _ => Occupancy::Unknown,
        }
    });
    let image = read_image(&text.path.parent().unwrap_or(Path::new("")).join(image))?;
    let width = image.width() as usize;
    let (cells, has_free_unknown) = classify(image, classes, mode != "raw");
    if has_free_unknown {
        log::warn!(
            "{}: grey {UNKNOWN_GREY} usually means unknown, but `free_thresh: {free}` \
             makes it free, as it does in Nav2; 0.196 makes it solid",
            text.path.display()
        );
    }
    Ok(RosMap { origin, cell_m: cell_m as f32, width, cells })
}

/// The class of each cell, from the bottom row up, and whether any of the unknown grey is free.
fn classify(
    image: DynamicImage,
    classes: [Occupancy; 256],
    heeds_alpha: bool,
) -> (Vec<Occupancy>, bool) {
    let (width, colour) = (image.width() as usize, image.color());
    let (channels, bytes) = match colour.channel_count() {
        1 => (1, image.into_luma8().into_raw()),
        2 => (2, image.into_luma_alpha8().into_raw()),
        3 => (3, image.into_rgb8().into_raw()),
        _ => (4, image.into_rgba8().into_raw()),
    };
    let (heeds_alpha, mut has_free_unknown) = (heeds_alpha && colour.has_alpha(), false);
    let mut cells = Vec::with_capacity(bytes.len() / channels);
    for pixel in bytes.rchunks(width * channels).flat_map(|row| row.chunks(channels)) {
        let grey = match *pixel {
            // The luma of Rec. 601, as GraphicsMagick has it.
            [red, green, blue, ..] => {
                let [red, green, blue] = [red, green, blue].map(usize::from);
                (299 * red + 587 * green + 114 * blue + 500) / 1000
            }
            _ => pixel[0].into(),
        };
        let is_clear = heeds_alpha && pixel[channels - 1] < u8::MAX;
        let class = if is_clear { Occupancy::Unknown } else { classes[grey] };
        has_free_unknown |= class == Occupancy::Free && grey == UNKNOWN_GREY;
        cells.push(class);
    }
    (cells, has_free_unknown)
}

fn read_image(path: &Path) -> Result<DynamicImage> {
    let fault = |cause: &dyn std::fmt::Display| {
        FormatError::new(
            path,
            format!(
                "it is not a whole PGM, PNG, BMP or JPEG image of at most {MAX_PIXELS_PER_SIDE} \
                 pixels a side: {cause}"
            ),
        )
    };
    let bytes = files::read_all(path, files::open(path)?, IMAGE_LIMIT_MIB)?;
    let mut reader = ImageReader::new(Cursor::new(bytes))
        .with_guessed_format()
        .map_err(|error| fault(&error))?;
    let mut limits = Limits::default();
    (limits.max_image_width, limits.max_image_height) =
        (Some(MAX_PIXELS_PER_SIDE), Some(MAX_PIXELS_PER_SIDE));
    reader.limits(limits);
    let image = reader.decode().map_err(|error| fault(&error))?;
    if image.as_bytes().is_empty() { Err(fault(&"it has no pixels")) } else { Ok(image) }
}
