//! The time since the boot, from SysTick.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use cortex_m::peripheral::SYST;
use cortex_m::peripheral::syst::SystClkSource;

/// The processor's clock. QEMU's runs at this rate whatever it is asked.
pub const CORE_MHZ: u32 = 168;
pub const CYCLES_PER_MS: u32 = 1000 * CORE_MHZ;

static MILLISECONDS: AtomicU32 = AtomicU32::new(0);

/// Starts an interrupt each millisecond, which must call [`count`].
pub fn start(mut timer: SYST) {
    timer.set_clock_source(SystClkSource::Core);
    timer.set_reload(CYCLES_PER_MS - 1);
    timer.clear_current();
    timer.enable_interrupt();
    timer.enable_counter();
}

/// Counts a millisecond, and returns the time.
pub fn count() -> u32 {
    MILLISECONDS.fetch_add(1, Relaxed).wrapping_add(1)
}

pub fn now_ms() -> u32 {
    MILLISECONDS.load(Relaxed)
}

/// The time in cycles, which wraps. The caller must be one that SysTick can interrupt.
pub fn cycles() -> u32 {
    loop {
        let (before_ms, left) = (now_ms(), SYST::get_current());
        // The interrupt comes as the count reaches 0, so 0 may lie on either side of it.
        if left != 0 && before_ms == now_ms() {
            return before_ms.wrapping_mul(CYCLES_PER_MS).wrapping_add(CYCLES_PER_MS - left);
        }
    }
}
