//! No bytes make the reader of recordings, or a pilot that repeats their journal, panic or hang.
//! Nor does a header that claims a huge size make them allocate it.
#![no_main]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::LazyLock;

use sidestep_formats::{SteeringRules, default_rules};
use sidestep_fuzzy::Backend;
use sidestep_pilot::Rulebook;
use sidestep_replay::recording::{Recording, verify};

/// Longer inputs are skipped, so that no legitimate allocation comes near the limit.
const INPUT_BYTES: usize = 64 << 10;
const ALLOCATION_BYTES: usize = 2 << 20;

static RULES: LazyLock<SteeringRules> =
    LazyLock::new(|| SteeringRules::new(default_rules()).unwrap());

/// Fails a large allocation, which aborts. libFuzzer's own limit works only under a sanitizer.
struct Thrifty;

// SAFETY: it only hands calls on to the system's allocator, or returns null.
unsafe impl GlobalAlloc for Thrifty {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > ALLOCATION_BYTES {
            return std::ptr::null_mut();
        }
        // SAFETY: the caller has the same duties.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the system's allocator gave it, with this layout.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Thrifty = Thrifty;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let open = || Recording::open(data).ok().filter(|_| data.len() <= INPUT_BYTES);
    let Some((mut recording, setup)) = open() else { return };
    for rules in &setup.rules {
        rules.bindings_for(RULES.parts().0);
    }
    let rulebook = Rulebook::new(&RULES, Backend::Cpu).unwrap();
    if let Ok(verdict) = verify(&mut recording, &setup, rulebook) {
        assert_eq!(verdict.first.is_some(), verdict.mismatches > 0);
    }
    if let Some(robot) = open().and_then(|(recording, _)| recording.robot()) {
        robot.validate().unwrap();
    }
});
