//! What the tests share.

use std::ops::ControlFlow;

use sidestep_device::{Backend, Workload};

use crate::{Outcome, Search, Settings};

/// The length of the optimal ruler of each order: sequence A003022 of the OEIS.
pub const OPTIMAL: [u32; 29] = [
    0, 0, 1, 3, 6, 11, 17, 25, 34, 44, 55, 72, 85, 106, 127, 151, 177, 199, 216, 246, 283, 333,
    356, 372, 425, 480, 492, 553, 585,
];

pub fn search(settings: Settings, backend: Backend) -> Outcome {
    Search::new(settings, backend).unwrap().run(|_| ControlFlow::Continue(())).unwrap()
}

/// Makes a module with a test for each back end, of the function that has the module's name.
macro_rules! on_every_backend {
    ($body:ident) => {
        mod $body {
            use sidestep_device::Backend;

            #[test]
            fn reference() {
                super::$body(Backend::Reference);
            }

            #[test]
            fn cpu() {
                super::$body(Backend::Cpu);
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn gpu_cuda() {
                super::$body(Backend::Cuda);
            }
        }
    };
}
pub(crate) use on_every_backend;
