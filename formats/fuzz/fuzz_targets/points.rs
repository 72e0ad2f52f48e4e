//! No bytes make a reader of points panic or hang, or give anything but whole, finite rows.
#![no_main]

use std::io::Write;

use sidestep_data::{PointFormat, read_points, read_shifted_points};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(data).unwrap();
    for format in [None, Some(PointFormat::RodiniaText), Some(PointFormat::RodiniaBinary)] {
        let shifted = read_shifted_points(file.path(), format).ok();
        if let Some((points, origin)) = &shifted {
            assert!(origin.len() == points.columns && origin.iter().all(|it| it.is_finite()));
        }
        for points in shifted.map(|it| it.0).into_iter().chain(read_points(file.path(), format)) {
            assert!(!points.values.is_empty() && points.values.len() % points.columns == 0);
            assert!(points.values.iter().all(|value| value.is_finite()));
        }
    }
});
