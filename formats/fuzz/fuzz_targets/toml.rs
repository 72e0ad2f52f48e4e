//! Fuzzes the reader of our own rule bases.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| sidestep_formats_fuzz::check_rules("fuzzed.toml", data));
