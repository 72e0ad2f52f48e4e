//! No bytes make the reader of models panic or hang, or give a model whose parts do not fit.
#![no_main]

use std::io::Write;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(data).unwrap();
    if let Ok(model) = sidestep_data::read_model(file.path()) {
        model.check().unwrap();
    }
});
