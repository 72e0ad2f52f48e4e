//! No bytes make a reader of meshes panic or hang, or give a face with a missing corner.
#![no_main]

use std::io::Write;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(data).unwrap();
    if let Ok(mesh) = sidestep_data::read_mesh(file.path()) {
        let count = mesh.vertices.len();
        assert!(count > 0 && mesh.vertices.as_flattened().iter().all(|along| along.is_finite()));
        assert!(mesh.faces.as_flattened().iter().all(|&corner| (corner as usize) < count));
    }
});
