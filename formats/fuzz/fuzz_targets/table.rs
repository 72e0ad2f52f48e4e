//! No bytes make the table reader panic or hang, or give a row of the wrong length.
#![no_main]

use std::io::Cursor;
use std::path::Path;

use sidestep_data::Table;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for names in [&["a"][..], &["a", "b"]] {
        let text = Cursor::new(data.to_vec());
        let Ok(mut table) = Table::from_reader(Path::new("fuzzed.csv"), text, names) else {
            continue;
        };
        let mut rows = Vec::new();
        while table.read_rows(&mut rows) == Ok(true) {}
        assert!(rows.len().is_multiple_of(names.len()));
    }
});
