//! Constants that are written once, for both Rust and CUDA.

/// Declares constants, and as `CONSTANTS_HEADER` the same ones for the body of a CUDA struct. There,
/// every integer is a `u32`.
macro_rules! twin_constants {
    (@cuda f32 $name:ident $value:literal) => {
        concat!("static constexpr float ", stringify!($name), " = ", stringify!($value), "f;\n")
    };
    (@cuda $integer:ident $name:ident $value:literal) => {
        concat!("static constexpr u32 ", stringify!($name), " = ", stringify!($value), ";\n")
    };
    ($($(#[$doc:meta])* $visibility:vis const $name:ident: $type:tt = $value:literal;)*) => {
        $($(#[$doc])* $visibility const $name: $type = $value;)*
        pub(crate) const CONSTANTS_HEADER: &str =
            concat!($(twin_constants!(@cuda $type $name $value)),*);
    };
}

pub(crate) use twin_constants;
