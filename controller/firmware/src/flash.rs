//! Where uploads are kept, and the robot and rules that the image itself holds.
#![expect(unsafe_code, reason = "the slots lie outside the image, at fixed addresses")]

use sidestep_controller::{Flash, Store};
use stm32f4xx_hal::flash::FlashExt;
use stm32f4xx_hal::pac::FLASH;

/// `memory.x` keeps the image out of these sectors, so flashing a new one leaves them alone.
const SECTORS: [u8; 2] = [5, 6];
const ADDRESSES: [usize; 2] = [0x0802_0000, 0x0804_0000];
/// QEMU cannot write flash, so RAM beyond the image's stands in. That outlasts a reset.
const EMULATED_ADDRESS: usize = 0x2001_c000;
const _: () = assert!(size_of::<[Slot; 2]>() <= 16 << 10);

type Slot = [u32; Store::SLOT_WORDS];

/// Two slots.
pub enum Slots {
    Chip(FLASH),
    Emulated(&'static mut [Slot; 2]),
}

impl Slots {
    /// Owning the flash controller shows that there is only one of these.
    pub fn new(controller: FLASH, is_emulated: bool) -> Self {
        if is_emulated {
            // SAFETY: this RAM exists, nothing else uses it, and any bits are valid words.
            Self::Emulated(unsafe { &mut *(EMULATED_ADDRESS as *mut [Slot; 2]) })
        } else {
            Self::Chip(controller)
        }
    }
}

// The store reads back what it has written, so errors need no handling here.
impl Flash for Slots {
    fn read(&self, slot: usize) -> &[u32] {
        match self {
            // SAFETY: the sector is mapped there, and changes only through `&mut self`.
            Self::Chip(_) => unsafe { &*(ADDRESSES[slot] as *const Slot) },
            Self::Emulated(memory) => memory.read(slot),
        }
    }

    fn erase(&mut self, slot: usize) {
        match self {
            Self::Chip(controller) => {
                controller.unlocked().erase(SECTORS[slot]).unwrap_or(());
                // The data cache still holds what was erased, and resets only while it is off.
                let cache = controller.acr();
                cache.modify(|_, cache| cache.dcen().clear_bit());
                cache.modify(|_, cache| cache.dcrst().set_bit());
                cache.modify(|_, cache| cache.dcrst().clear_bit());
                cache.modify(|_, cache| cache.dcen().set_bit());
            }
            Self::Emulated(memory) => memory.erase(slot),
        }
    }

    fn write(&mut self, slot: usize, index: usize, word: u32) {
        match self {
            Self::Chip(controller) => {
                let offset = ADDRESSES[slot] - controller.address() + 4 * index;
                controller.unlocked().program(offset, word.to_le_bytes().iter()).unwrap_or(());
            }
            Self::Emulated(memory) => memory.write(slot, index, word),
        }
    }
}

/// The slot that `build.rs` wrote. It cannot be changed.
pub struct BuiltIn;

impl Flash for BuiltIn {
    fn read(&self, _: usize) -> &[u32] {
        &include!(concat!(env!("OUT_DIR"), "/built_in.rs"))
    }

    fn erase(&mut self, _: usize) {}

    fn write(&mut self, _: usize, _: usize, _: u32) {}
}
