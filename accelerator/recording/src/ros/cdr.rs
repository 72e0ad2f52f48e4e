//! Little-endian CDR, as ROS 2 stores messages. Each number is aligned to its own size.

/// What says that a message is in little-endian CDR. Alignment counts from its end.
const HEAD: [u8; 4] = [0, 1, 0, 0];

/// A message that is being written.
pub(crate) struct Cdr(Vec<u8>);

impl Cdr {
    pub fn new() -> Self {
        Self(HEAD.into())
    }

    fn number<const SIZE: usize>(mut self, bytes: [u8; SIZE]) -> Self {
        self.0.resize(HEAD.len() + (self.0.len() - HEAD.len()).next_multiple_of(SIZE), 0);
        self.0.extend(bytes);
        self
    }

    pub fn u8(self, number: u8) -> Self {
        self.number([number])
    }

    pub fn u32(self, number: u32) -> Self {
        self.number(number.to_le_bytes())
    }

    pub fn u64(self, number: u64) -> Self {
        self.number(number.to_le_bytes())
    }

    /// Numbers in a row, with no count.
    pub fn f32s(self, numbers: impl IntoIterator<Item = f32>) -> Self {
        numbers.into_iter().map(f32::to_le_bytes).fold(self, Self::number)
    }

    /// Likewise.
    pub fn f64s(self, numbers: impl IntoIterator<Item = f64>) -> Self {
        numbers.into_iter().map(f64::to_le_bytes).fold(self, Self::number)
    }

    pub fn bytes(self, bytes: &[u8]) -> Self {
        let mut cdr = self.u32(bytes.len() as u32);
        cdr.0.extend_from_slice(bytes);
        cdr
    }

    pub fn string(self, text: &str) -> Self {
        self.bytes(&[text.as_bytes(), &[0]].concat())
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }
}

/// The rest of one of our own two messages. Their fields need no padding.
pub(crate) struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    pub fn of(message: &'a [u8]) -> Option<Self> {
        message.strip_prefix(&HEAD).map(Self)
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
