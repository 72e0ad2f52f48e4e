//! The checks that several targets share.

mod logs;
mod rules;

pub use logs::check_log;
pub use rules::check_rules;
