//! CARMEN logs.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| sidestep_formats_fuzz::check_log(b"PARAM\n", data));
