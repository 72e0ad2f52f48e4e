//! Little-endian CDR, as ROS 2 stores messages. Each number is aligned to its own size.

/// A message that is being written.
#[derive(Clone, Debug)]
pub struct Cdr(Vec<u8>);

impl Cdr {
    /// The encapsulation header of little-endian CDR. Alignment counts from its end.
    pub const HEAD: [u8; 4] = [0, 1, 0, 0];

    /// A message with no fields yet.
    #[expect(clippy::new_without_default, reason = "it is no message until it has its fields")]
    pub fn new() -> Self {
        Self(Self::HEAD.into())
    }

    fn number<const SIZE: usize>(mut self, bytes: [u8; SIZE]) -> Self {
        let head = Self::HEAD.len();
        self.0.resize(head + (self.0.len() - head).next_multiple_of(SIZE), 0);
        self.0.extend(bytes);
        self
    }

    pub(crate) fn u8(self, number: u8) -> Self {
        self.number([number])
    }

    pub(crate) fn u32(self, number: u32) -> Self {
        self.number(number.to_le_bytes())
    }

    /// A `uint64`.
    pub fn u64(self, number: u64) -> Self {
        self.number(number.to_le_bytes())
    }

    /// A fixed-size array of `float32`, which has no length prefix.
    pub(crate) fn f32s(self, numbers: impl IntoIterator<Item = f32>) -> Self {
        numbers.into_iter().map(f32::to_le_bytes).fold(self, Self::number)
    }

    /// A fixed-size array of `float64`.
    pub(crate) fn f64s(self, numbers: impl IntoIterator<Item = f64>) -> Self {
        numbers.into_iter().map(f64::to_le_bytes).fold(self, Self::number)
    }

    /// A `uint8[]`: its length, and then its bytes.
    pub fn bytes(self, bytes: &[u8]) -> Self {
        let mut cdr = self.u32(bytes.len() as u32);
        cdr.0.extend_from_slice(bytes);
        cdr
    }

    /// A `string`.
    pub fn string(self, text: &str) -> Self {
        self.bytes(&[text.as_bytes(), &[0]].concat())
    }

    /// The whole message.
    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }
}
