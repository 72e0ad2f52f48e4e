//! Environments for reinforcement learning. `gym.py` gives them Gymnasium's interface.
#![allow(unsafe_code)]

use std::ffi::OsString;

use numpy::{PyArray1, PyReadonlyArray1, PyReadwriteArray1};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use sidestep_fuzzy::Backend;
use sidestep_tune::batch::{self, DeviceRows, Rows};

use crate::errors::{self, device, invalid};
use crate::{pool, resident};

#[pyclass(module = "sidestep._native")]
pub struct Environments {
    inner: batch::Environments,
    /// Those of the next step, if it is a reset.
    seeds: Option<Vec<u32>>,
    has_begun: bool,
}

impl Environments {
    fn step_rows(&mut self, py: Python, rows: Rows) -> PyResult<()> {
        if rows.sizes() != self.inner.sizes() {
            return Err(invalid("the arrays do not fit the environments"));
        }
        if !self.has_begun {
            return Err(PyRuntimeError::new_err("call `reset` before `step`"));
        }
        let (pool, seeds, inner) = (pool::get(py)?, self.seeds.take(), &mut self.inner);
        let is_parallel = inner.is_parallel();
        let step = || inner.step(seeds.as_deref(), rows);
        py.detach(|| if is_parallel { pool.install(step) } else { step() }).map_err(device)
    }
}

#[pymethods]
impl Environments {
    #[new]
    fn new(py: Python, arguments: Vec<OsString>, count: i64, is_guarded: bool) -> PyResult<Self> {
        const MAX: usize = batch::Environments::MAX_COUNT;
        let count = usize::try_from(count).ok().filter(|it| (1..=MAX).contains(it));
        let count = count.ok_or_else(|| invalid(format!("`num_envs` is from 1 to {MAX}")))?;
        let pool = pool::get(py)?;
        let inner = py.detach(|| {
            let (setting, backend) =
                pool.install(|| sidestep::environment_setting(&arguments, is_guarded))?;
            Ok(batch::Environments::new(setting, count, backend.unwrap_or(Backend::Cpu))?)
        });
        Ok(Self { inner: inner.map_err(errors::command)?, seeds: None, has_begun: false })
    }

    /// The names of a result's numbers.
    #[classattr]
    const RESULTS: [&str; batch::Environments::RESULTS.len()] = batch::Environments::RESULTS;

    /// The least and the most that each number of an observation can be.
    fn bounds<'py>(&self, py: Python<'py>) -> [Bound<'py, PyArray1<f32>>; 2] {
        self.inner.setting().bounds().map(|bound| PyArray1::from_vec(py, bound))
    }

    /// The seconds of a step, and the speed and the turn rate that an action of 1 stands for.
    fn scales(&self) -> (f32, f32, f32) {
        let robot = &self.inner.setting().robot;
        (robot.tick_s(), robot.base.top.v, robot.base.top.w)
    }

    /// Makes the next step a reset, with a seed for each environment.
    fn seed(&mut self, seeds: Vec<u32>) -> PyResult<()> {
        if 2 * seeds.len() != self.inner.sizes()[0] {
            return Err(invalid("there must be a seed for each environment"));
        }
        (self.seeds, self.has_begun) = (Some(seeds), true);
        Ok(())
    }

    fn step(
        &mut self,
        py: Python,
        actions: PyReadonlyArray1<f32>,
        mut observations: PyReadwriteArray1<f32>,
        mut results: PyReadwriteArray1<f32>,
    ) -> PyResult<()> {
        self.step_rows(
            py,
            Rows::Host(actions.as_slice()?, observations.as_slice_mut()?, results.as_slice_mut()?),
        )
    }

    /// Queues a step on `stream`, with the DLPack capsules of the same three. The caller keeps those tensors
    /// until that stream has run it, as PyTorch's allocator does for its current stream.
    fn step_resident(
        &mut self,
        py: Python,
        capsules: [Bound<PyAny>; 3],
        stream: usize,
    ) -> PyResult<()> {
        let (mut buffers, mut tensors) = ([(0, 0); 3], Vec::new());
        for (buffer, capsule) in buffers.iter_mut().zip(&capsules) {
            let tensor = resident::import(capsule)?;
            let (0, address, count) = resident::describe(&tensor)? else {
                return Err(invalid("environments run only on the first GPU"));
            };
            *buffer = (address, count);
            tensors.push(tensor);
        }
        // SAFETY: the tensors are on the first device, PyTorch uses its primary context, and the caller
        // answers for the stream and their lifetimes.
        self.step_rows(py, Rows::Device(unsafe { DeviceRows::new(buffers, stream) }))
    }
}
