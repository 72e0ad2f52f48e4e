//! CDR, as ROS 2 serialises messages, in which each number is aligned to its own size.
//!
//! The writer is little-endian. The reader also takes big-endian CDR, and ROS 1's packed format.

pub(crate) type Decoded<T> = Result<T, &'static str>;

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

/// A message's serialisation format.
#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    /// ROS 1's packed format.
    Ros1,
    /// ROS 2's CDR.
    Cdr,
}

/// Reads a message one field at a time. Each method fails if the message is too short.
pub struct CdrReader<'a> {
    bytes: &'a [u8],
    offset: usize,
    pub(crate) encoding: Encoding,
    is_big_endian: bool,
    /// The maximum alignment of a number.
    alignment: usize,
}

impl<'a> CdrReader<'a> {
    /// Starts after the encapsulation header, which ROS 1 lacks.
    pub fn new(encoding: Encoding, bytes: &'a [u8]) -> Decoded<Self> {
        let (bytes, is_big_endian, alignment) = match (encoding, bytes) {
            (Encoding::Ros1, _) => (bytes, false, 1),
            (_, [0, form @ (0 | 1), _, _, rest @ ..]) => (rest, *form == 0, 8),
            // XCDR version 2.
            (_, [0, form @ (6 | 7), _, _, rest @ ..]) => (rest, *form == 6, 4),
            _ => return Err("it is not in plain CDR"),
        };
        Ok(Self { bytes, offset: 0, encoding, is_big_endian, alignment })
    }

    pub(crate) fn remaining(&self) -> usize {
        self.bytes.len() - self.offset
    }

    pub(crate) fn take(&mut self, length: usize) -> Decoded<&'a [u8]> {
        let taken = self.bytes.get(self.offset..).and_then(|rest| rest.get(..length));
        let taken = taken.ok_or("it is shorter than its fields")?;
        self.offset += length;
        Ok(taken)
    }

    /// The bytes of the next number, in little-endian order.
    pub fn number<const N: usize>(&mut self) -> Decoded<[u8; N]> {
        self.offset = self.offset.next_multiple_of(N.min(self.alignment));
        let mut bytes: [u8; N] = self.take(N)?.try_into().expect("N bytes were taken");
        if self.is_big_endian {
            bytes.reverse();
        }
        Ok(bytes)
    }

    pub(crate) fn count(&mut self) -> Decoded<usize> {
        Ok(u32::from_le_bytes(self.number()?) as usize)
    }

    /// A `uint8[]`, or a `string` with its terminator.
    pub fn bytes(&mut self) -> Decoded<&'a [u8]> {
        self.count().and_then(|length| self.take(length))
    }

    pub(crate) fn f32(&mut self) -> Decoded<f32> {
        self.number().map(f32::from_le_bytes)
    }

    pub(crate) fn f64s<const N: usize>(&mut self) -> Decoded<[f64; N]> {
        self.offset = self.offset.next_multiple_of(self.alignment);
        let (all, _) = self.take(N * size_of::<f64>())?.as_chunks();
        let read = if self.is_big_endian { f64::from_be_bytes } else { f64::from_le_bytes };
        Ok(std::array::from_fn(|index| read(all[index])))
    }

    /// Appends a `float32[]` to `numbers`.
    pub(crate) fn f32_list(&mut self, numbers: &mut Vec<f32>) -> Decoded<()> {
        let length = self.count()?.saturating_mul(size_of::<f32>());
        let (all, _) = self.take(length)?.as_chunks();
        match self.is_big_endian {
            true => numbers.extend(all.iter().copied().map(f32::from_be_bytes)),
            false => numbers.extend(all.iter().copied().map(f32::from_le_bytes)),
        }
        Ok(())
    }
}
