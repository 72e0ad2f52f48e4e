//! Reads the two messages that are a recording's own.

use sidestep_ros_messages::Cdr;

/// The rest of a message. Its fields need no padding.
pub(crate) struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    pub fn of(message: &'a [u8]) -> Option<Self> {
        message.strip_prefix(&Cdr::HEAD).map(Self)
    }

    fn number<const SIZE: usize>(&mut self) -> Option<[u8; SIZE]> {
        self.0.split_off(..SIZE)?.try_into().ok()
    }

    pub fn u64(&mut self) -> Option<u64> {
        self.number().map(u64::from_le_bytes)
    }

    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.number().map(u32::from_le_bytes)?;
        self.0.split_off(..length as usize)
    }

    pub fn string(&mut self) -> Option<&'a [u8]> {
        self.bytes()?.strip_suffix(&[0])
    }
}
