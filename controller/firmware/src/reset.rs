//! Resets: each begins by braking the motors, and leaves a note of its cause for the next boot.
#![expect(unsafe_code, reason = "a fault handler owns no pins, and the note outlives a reset")]

use core::fmt::{self, Write};
use core::mem::MaybeUninit;
use core::panic::PanicInfo;

use cortex_m::peripheral::SCB;
use cortex_m_rt::{ExceptionFrame, exception};
use stm32f4xx_hal::pac::{GPIOB, RCC};

/// The bits of port B that are the H-bridges' direction pins. All of them high is the brake.
const DIRECTION_PINS: u32 = 0xf000;
/// The magic number of a note. RAM that has just been powered is most unlikely to hold it.
const MAGIC: [u8; 4] = *b"note";
const NOTE_BYTES: usize = 80;

pub type Cause = heapless::String<{ NOTE_BYTES - MAGIC.len() }>;

/// The mark, and then text that is padded with zeros. Start-up code leaves this section alone.
#[unsafe(link_section = ".uninit.note")]
static mut NOTE: MaybeUninit<[u8; NOTE_BYTES]> = MaybeUninit::uninit();

/// Resets the board. An empty `cause` means that a person asked for it.
pub fn now(cause: fmt::Arguments) -> ! {
    cortex_m::interrupt::disable();
    // SAFETY: nothing else will run again, and any value is valid for this register.
    unsafe { GPIOB::steal().bsrr().write(|pins| pins.bits(DIRECTION_PINS)) };
    let (mut text, mut note) = (Cause::new(), [0; NOTE_BYTES]);
    text.write_fmt(cause).unwrap_or(());
    note.iter_mut().zip(MAGIC.into_iter().chain(text.bytes())).for_each(|(to, byte)| *to = byte);
    // SAFETY: nothing else will run again.
    unsafe { (&raw mut NOTE).write_volatile(MaybeUninit::new(note)) };
    SCB::sys_reset()
}

/// What caused this boot, unless a person did. Call it once, before interrupts are on.
pub fn take_cause(rcc: &RCC) -> Option<Cause> {
    let place = (&raw mut NOTE).cast::<[u8; NOTE_BYTES]>();
    // SAFETY: nothing else runs yet. The read is volatile, and whatever RAM holds is some bytes.
    let note = unsafe { place.read_volatile() };
    // SAFETY: likewise.
    unsafe { place.write_volatile([0; NOTE_BYTES]) };
    let flags = rcc.csr().read();
    rcc.csr().modify(|_, flags| flags.rmvf().set_bit());
    let cause = match note.strip_prefix(&MAGIC) {
        Some(text) => str::from_utf8(text).unwrap_or("a fault").trim_end_matches('\0'),
        None if flags.wdgrstf().bit() => "the hardware watchdog",
        None if flags.borrstf().bit() && !flags.porrstf().bit() => "a dip in the supply",
        None => "",
    };
    Cause::try_from(cause).ok().filter(|cause| !cause.is_empty())
}

/// The stack's high-water mark. Start-up code paints it with a pattern.
pub fn stack_bytes() -> u32 {
    unsafe extern "C" {
        static _stack_end: u32;
        static _stack_start: u32;
    }
    let (bottom, top) = (&raw const _stack_end, &raw const _stack_start);
    // SAFETY: the linker puts the stack between the two, and these reads change nothing.
    let is_painted =
        |&address: &usize| unsafe { (address as *const u32).read_volatile() } == 0xcccc_cccc;
    let unused = (bottom as usize..top as usize).step_by(4).take_while(is_painted).count();
    (top as usize - bottom as usize - 4 * unused) as u32
}

/// `unwrap`, without the flash that printing the error would take.
pub trait UnwrapQuietly<T> {
    fn unwrap_quietly(self) -> T;
}

impl<T, E> UnwrapQuietly<T> for Result<T, E> {
    #[track_caller]
    fn unwrap_quietly(self) -> T {
        self.ok().unwrap()
    }
}

#[panic_handler]
fn panic(info: &PanicInfo) -> ! {
    // Leaving out the message leaves out the code that formats it.
    let (path, line) = info.location().map_or(("", 0), |place| (place.file(), place.line()));
    let file = path.rsplit('/').next().unwrap_or(path);
    now(format_args!("a panic at {file}:{line}"))
}

#[exception]
unsafe fn HardFault(frame: &ExceptionFrame) -> ! {
    now(format_args!("a hard fault at {:#x}", frame.pc()))
}
