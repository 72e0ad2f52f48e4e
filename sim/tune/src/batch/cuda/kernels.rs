//! The source files of a batch's kernels. Each is compiled and loaded when it is first needed.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use sidestep_device::driver::CudaModule;
use sidestep_device::{DeviceError, Gpu, Source, WARP_HEADERS, twin_source};
use sidestep_fuzzy::twin::PRELUDES;

use super::arena::{
    Arena, DRIVE_BYTES, EPISODE_WORDS, ESCAPE_BYTES, LAYER_BYTES, Mount, SECTOR_BYTES,
};
use crate::batch::environments::{END_REWARD, FIRST_RANGE, UNKNOWN_M};
use crate::batch::{Environments, Flaws, Trial};

const HEADERS: &[&[(&str, &str)]] = &[
    WARP_HEADERS,
    sidestep_types::CUDA_HEADERS,
    sidestep_fuzzy::twin::HEADERS,
    sidestep_steer::twin::HEADERS,
    sidestep_world::twin::HEADERS,
    &[
        ("arena.cuh", ARENA),
        ("drive.cuh", include_str!("../kernels/drive.cuh")),
        ("flaws.cuh", include_str!("../flaws.cuh")),
        ("odometry.cuh", include_str!("../odometry.cuh")),
        ("sensors.cuh", include_str!("../sensors.cuh")),
    ],
];

const ARENA: &str = twin_source! { "../arena.cuh":
    unsigned { DRIVE_BYTES, LAYER_BYTES, ESCAPE_BYTES, SECTOR_BYTES, EPISODE_WORDS }
    sizeof { Arena, Mount, Trial, Flaws }
};

/// A source file, and the prelude that it is compiled after.
pub(super) type File = (Source, &'static str);

const fn file(name: &'static str, text: &'static str) -> File {
    (Source { name, text, headers: HEADERS }, PRELUDES[0])
}

/// A file for worlds with no people, and the same for worlds with some.
macro_rules! with_and_without_people {
    ($name:literal) => {{
        let peopled =
            concat!("#define PEOPLE\n#line 1\n", include_str!(concat!("../kernels/", $name)));
        [
            file($name, include_str!(concat!("../kernels/", $name))),
            file(concat!("peopled_", $name), peopled),
        ]
    }};
}

pub(super) const BODY: [File; 2] = with_and_without_people!("body.cu");
pub(super) const SCAN: [File; 2] = with_and_without_people!("scan.cu");
pub(super) const ECHOES: [File; 2] = with_and_without_people!("echoes.cu");
pub(super) const PEOPLE: File = file("people.cu", include_str!("../kernels/people.cu"));
pub(super) const ABSORB_SCANS: File =
    file("absorb_scans.cu", include_str!("../kernels/absorb_scans.cu"));
pub(super) const GUARD: File = file("guard.cu", include_str!("../kernels/guard.cu"));
pub(super) const ESCAPE: File = file("escape.cu", include_str!("../kernels/escape.cu"));
pub(super) const PILOT: File = file("pilot.cu", include_str!("../kernels/pilot.cu"));
pub(super) const ENVIRONMENTS: File = file(
    "environments.cu",
    twin_source! { "../kernels/environments.cu":
        float { END_REWARD, UNKNOWN_M } unsigned { FIRST_RANGE, RESULTS = Environments::RESULTS.len() }
    },
);

/// The module of each of `files`. Those that are new are compiled in parallel.
pub(super) fn load(files: &[File]) -> Result<Vec<Arc<CudaModule>>, DeviceError> {
    static LOADED: Mutex<BTreeMap<[&str; 2], Arc<CudaModule>>> = Mutex::new(BTreeMap::new());
    let (gpu, mut loaded) = (Gpu::get()?, LOADED.lock().unwrap_or_else(PoisonError::into_inner));
    let key = |&(source, prelude): &File| [source.name, prelude];
    std::thread::scope(|scope| {
        let mut compiling = BTreeMap::new();
        for file in files.iter().filter(|file| !loaded.contains_key(&key(file))) {
            compiling
                .entry(key(file))
                .or_insert_with(|| scope.spawn(|| gpu.module(file.0, file.1)));
        }
        for (key, thread) in compiling {
            loaded.insert(
                key,
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?,
            );
        }
        Ok(files.iter().map(|file| loaded[&key(file)].clone()).collect())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn the_kernels_compile_for_jetsons_and_the_h100() {
        PILOT.0.check(&PRELUDES).unwrap();
        let others = [ABSORB_SCANS, GUARD, ESCAPE, PEOPLE, ENVIRONMENTS];
        for (source, prelude) in [BODY, SCAN, ECHOES].into_iter().flatten().chain(others) {
            source.check(&[prelude]).unwrap();
        }
    }
}
