//! Fuzzes the reader of `.fll`.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| sidestep_formats_fuzz::check_rules("fuzzed.fll", data));
