//! The element types of binary files, and their conversion to `f32`.

/// An element type, named as in Rust.
#[derive(Clone, Copy)]
pub(crate) enum Element {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F16,
    F32,
    F64,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Endian {
    Little,
    Big,
}

impl Element {
    pub fn bytes(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    /// Whether it can be more precise than an `f32`.
    pub fn is_wide(self) -> bool {
        self.bytes() >= 4 && !matches!(self, Self::F32)
    }

    /// Decodes the one number in `bytes` as an `f64`.
    pub fn value(self, endian: Endian, bytes: &[u8]) -> f64 {
        let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let bits = match endian {
            Endian::Big => bytes.iter().fold(0, append),
            Endian::Little => bytes.iter().rfold(0, append),
        };
        let spare = 64 - 8 * bytes.len();
        match self {
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => bits as f64,
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => {
                ((bits << spare) as i64 >> spare) as f64
            }
            Self::F16 => from_half(bits as u16).into(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits),
        }
    }

    /// Appends the numbers in `bytes`, which it may reorder, to `values`.
    pub fn decode(self, endian: Endian, bytes: &mut [u8], values: &mut Vec<f32>) {
        fn each<const N: usize>(bytes: &[u8], to: &mut Vec<f32>, value: impl Fn([u8; N]) -> f32) {
            to.extend(bytes.as_chunks().0.iter().map(|&number| value(number)));
        }
        if endian == Endian::Big {
            bytes.chunks_exact_mut(self.bytes()).for_each(<[u8]>::reverse);
        }
        match self {
            Self::U8 => each(bytes, values, |number| u8::from_le_bytes(number).into()),
            Self::I8 => each(bytes, values, |number| i8::from_le_bytes(number).into()),
            Self::U16 => each(bytes, values, |number| u16::from_le_bytes(number).into()),
            Self::I16 => each(bytes, values, |number| i16::from_le_bytes(number).into()),
            Self::U32 => each(bytes, values, |number| u32::from_le_bytes(number) as f32),
            Self::I32 => each(bytes, values, |number| i32::from_le_bytes(number) as f32),
            Self::U64 => each(bytes, values, |number| u64::from_le_bytes(number) as f32),
            Self::I64 => each(bytes, values, |number| i64::from_le_bytes(number) as f32),
            Self::F16 => each(bytes, values, |number| from_half(u16::from_le_bytes(number))),
            Self::F32 => each(bytes, values, f32::from_le_bytes),
            Self::F64 => each(bytes, values, |number| f64::from_le_bytes(number) as f32),
        }
    }
}

/// The value of IEEE 754's binary16.
fn from_half(bits: u16) -> f32 {
    const MIN_SUBNORMAL: f32 = 1.0 / (1 << 24) as f32;
    let (exponent, fraction) = (bits >> 10 & 0x1f, f32::from(bits & 0x3ff));
    let magnitude = match exponent {
        0 => fraction * MIN_SUBNORMAL,
        31 if fraction == 0.0 => f32::INFINITY,
        31 => f32::NAN,
        _ => (1024.0 + fraction) * MIN_SUBNORMAL * (1 << (exponent - 1)) as f32,
    };
    if bits >> 15 == 0 { magnitude } else { -magnitude }
}
