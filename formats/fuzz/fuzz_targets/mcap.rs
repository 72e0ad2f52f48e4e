//! MCAP files, and the CDR in them.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| sidestep_formats_fuzz::check_log(b"\x89MCAP0\r\n", data));
