//! One file for each command.

pub mod bench_batch;
pub mod bench_faults;
pub mod bench_fleet;
pub mod bench_fuzzy;
pub mod bench_golomb;
pub mod bench_guard;
pub mod bench_lookahead;
pub mod bench_nav;
pub mod check;
pub mod control;
pub mod convert;
pub mod doctor;
pub mod drive;
mod drive_port;
mod episodes;
pub mod eval;
pub mod explain;
pub mod golomb;
pub mod job;
pub mod kmeans;
pub mod operate;
pub mod plot;
pub mod replay;
pub mod serve;
pub mod sim;
pub mod tune;
pub mod upload;
