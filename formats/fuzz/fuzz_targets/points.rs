//! No bytes make a reader of points panic or hang, or give anything but whole, finite rows.
#![no_main]

use std::io::Write;

use sidestep_formats::{PointFormat, Points, read_points};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(data).unwrap();
    for format in [None, Some(PointFormat::RodiniaText), Some(PointFormat::RodiniaBinary)] {
        if let Ok(Points { columns, values }) = read_points(file.path(), format) {
            assert!(!values.is_empty() && values.len() % columns == 0);
            assert!(values.iter().all(|value| value.is_finite()));
        }
    }
});
