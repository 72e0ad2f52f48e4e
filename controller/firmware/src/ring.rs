//! Serial I/O: the ring buffers between interrupts and tasks, and blocking writes.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU8, AtomicUsize};

use stm32f4xx_hal::block;
use stm32f4xx_hal::hal_02::serial::Write;

/// Room for a hello, the largest order and a command, twice over.
pub static FROM_HOST: Ring<1024> = Ring::new();
/// Room for a tick's frames.
pub static TO_HOST: Ring<2048> = Ring::new();
/// Room for what an LD06 sends in the longest tick, or the simulator in any.
pub static FROM_SENSOR: Ring<4096> = Ring::new();

/// A lock-free single-producer, single-consumer ring buffer. `N` is a power of two.
///
/// It hands out many bytes at a time, at a third of what `heapless::spsc` takes for each.
pub struct Ring<const N: usize> {
    bytes: [AtomicU8; N],
    /// How many bytes have ever been written, and read. Both wrap.
    written: AtomicUsize,
    read: AtomicUsize,
}

impl<const N: usize> Ring<N> {
    const fn new() -> Self {
        assert!(N.is_power_of_two());
        Self {
            bytes: [const { AtomicU8::new(0) }; N],
            written: AtomicUsize::new(0),
            read: AtomicUsize::new(0),
        }
    }

    pub fn waiting(&self) -> usize {
        self.written.load(Acquire).wrapping_sub(self.read.load(Acquire))
    }

    /// Adds all of `bytes`, or if they do not fit, none. Returns whether they did.
    pub fn write(&self, bytes: &[u8]) -> bool {
        let (start, fits) = (self.written.load(Relaxed), self.waiting() + bytes.len() <= N);
        if fits {
            for (offset, &byte) in bytes.iter().enumerate() {
                self.bytes[start.wrapping_add(offset) % N].store(byte, Relaxed);
            }
            self.written.store(start.wrapping_add(bytes.len()), Release);
        }
        fits
    }

    /// Whether the bytes that are waiting end with `tail`. Only the reader may ask.
    pub fn ends_with(&self, tail: &[u8]) -> bool {
        let start = self.written.load(Acquire).wrapping_sub(tail.len());
        let byte = |offset: usize| self.bytes[start.wrapping_add(offset) % N].load(Relaxed);
        self.waiting() >= tail.len() && (0..tail.len()).map(byte).eq(tail.iter().copied())
    }

    /// Hands over the bytes that are waiting now, in pieces of up to `PIECE`.
    pub fn drain<const PIECE: usize>(&self, mut take: impl FnMut(&[u8])) {
        let (mut buffer, mut left) = ([0; PIECE], self.waiting());
        while left > 0 {
            let start = self.read.load(Relaxed);
            let count = left.min(PIECE).min(N - start % N);
            for (to, from) in buffer[..count].iter_mut().zip(&self.bytes[start % N..]) {
                *to = from.load(Relaxed);
            }
            self.read.store(start.wrapping_add(count), Release);
            left -= count;
            take(&buffer[..count]);
        }
    }
}

/// Sends `bytes`, waiting for the port to take each.
pub fn send(port: &mut impl Write<u8>, bytes: &[u8]) {
    bytes.iter().for_each(|&byte| block!(port.write(byte)).unwrap_or(()));
}
