//! Fuzzes the reader of `.fis`, which is also that of `.t2fis`.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| sidestep_formats_fuzz::check_rules("fuzzed.fis", data));
