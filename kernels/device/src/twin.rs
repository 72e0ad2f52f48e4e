//! Puts Rust's constants and struct sizes into CUDA sources, at compile time.

/// Like `include_str!` for a CUDA source, with constants and enums defined before its text, and
/// struct sizes asserted after it. The C++ namespace of the definitions, and each section, is
/// optional. A name with no `=` takes the Rust item of that name. Floats keep their exact bits.
///
/// ```text
/// twin_source! { "search.cu" in search:
///     float { MARGIN_M } unsigned { THREADS, SLOTS = Table::SLOTS }
///     enum Mode: unsigned char { FAST = Mode::Fast } sizeof { Job, search::Table = TableArg }
/// }
/// ```
#[macro_export]
macro_rules! twin_source {
    (@first $value:expr $(, $name:expr)?) => { $value };
    (@size $rust:ty $(, $name:ty)?) => { size_of::<$rust>() };
    (
        $path:literal $(in $namespace:ident)?:
        $(float { $($float:ident $(= $real:expr)?),+ })?
        $(unsigned { $($unsigned:ident $(= $integer:expr)?),+ })?
        $(enum $enum:ident: $($repr:ident)+ { $($variant:ident $(= $code:expr)?),+ })*
        $(sizeof { $($struct:ty $(= $rust:ty)?),+ })?
    ) => {{
        const fn write<const N: usize>() -> $crate::ConstText<N> {
            let mut text = $crate::ConstText { bytes: [0; N], length: 0 };
            $(text.push(concat!("namespace ", stringify!($namespace), " {"));)?
            $($(text.push(concat!("constexpr float ", stringify!($float), " = "))
                .float($crate::twin_source!(@first $($real,)? $float) as f32).push(";");)+)?
            $($(text.push(concat!("constexpr unsigned ", stringify!($unsigned), " = "))
                .integer($crate::twin_source!(@first $($integer,)? $unsigned) as i64).push(";");)+)?
            $(text.push(stringify!(enum class $enum: $($repr)+)).push(" {")
                $(.push(concat!(stringify!($variant), " = "))
                .integer($crate::twin_source!(@first $($code,)? $variant) as i64).push(","))+
                .push("};");)*
            $(text.push(concat!("}  // namespace ", stringify!($namespace)));)?
            text.push("\n#line 1\n").push(include_str!($path));
            $($(text.push(concat!("static_assert(sizeof(", stringify!($struct), ") == "))
                .integer($crate::twin_source!(@size $($rust,)? $struct) as i64).push(");\n");)+)?
            text
        }
        const BYTES: &[u8] = &write::<{ write::<0>().length }>().bytes;
        let Ok(text) = core::str::from_utf8(BYTES) else { unreachable!() };
        text
    }};
}

/// The string builder of [`twin_source`]. With `N` = 0 it only measures the length.
#[doc(hidden)]
pub struct ConstText<const N: usize> {
    pub bytes: [u8; N],
    pub length: usize,
}

impl<const N: usize> ConstText<N> {
    pub const fn push(&mut self, text: &str) -> &mut Self {
        if N > 0 {
            let (_, rest) = self.bytes.split_at_mut(self.length);
            rest.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
        }
        self.length += text.len();
        self
    }

    pub const fn integer(&mut self, value: i64) -> &mut Self {
        match value {
            ..0 => self.push("-").integer(-value),
            0..10 => self.push("0123456789".split_at(value as usize).1.split_at(1).0),
            _ => self.integer(value / 10).integer(value % 10),
        }
    }

    /// A normal `value`, as its significand times a power of two.
    pub const fn float(&mut self, value: f32) -> &mut Self {
        assert!(value.is_normal());
        let bits = value.abs().to_bits() as i64;
        let significand = (bits & 0x7f_ffff | 0x80_0000) * value.signum() as i64;
        self.integer(significand).push(".0f * 0x1p").integer((bits >> 23) - 150).push("f")
    }
}
