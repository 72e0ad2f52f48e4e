//! The engines of one rule base, each made when it is first needed.

use pyo3::prelude::*;
use sidestep_data::analysis::cpu_time;
use sidestep_fuzzy::{Backend, DeviceError, Engine, RuleBase};

use crate::errors::invalid;

/// Once a GPU is open, it is quicker than the processor from about this much of that one's work.
const MIN_GPU_WORK: std::time::Duration = std::time::Duration::from_micros(500);

/// A back end and, for cuda, its device.
pub type Place = (Backend, usize);
pub const CPU: Place = (Backend::Cpu, 0);

#[derive(Default)]
pub struct Engines(Vec<(Place, Engine)>);

/// The back end with this name. `auto` is none.
pub fn backend_named(name: &str) -> PyResult<Option<Backend>> {
    match name {
        "auto" => Ok(None),
        "cpu" => Ok(Some(Backend::Cpu)),
        "cuda" => Ok(Some(Backend::Cuda)),
        "reference" => Ok(Some(Backend::Reference)),
        _ => Err(invalid(format!(
            "the back end is 'auto', 'cpu', 'cuda' or 'reference', not {name:?}"
        ))),
    }
}

impl Engines {
    pub fn get(&mut self, rules: &RuleBase, place: Place) -> Result<&mut Engine, DeviceError> {
        let index = self.0.iter().position(|it| it.0 == place).unwrap_or(self.0.len());
        if index == self.0.len() {
            let engine = match place {
                (Backend::Cuda, ordinal) => Engine::on_gpu(rules, ordinal),
                (backend, _) => Engine::new(rules, backend),
            };
            self.0.push((place, engine?.propagating_nan()));
        }
        Ok(&mut self.0[index].1)
    }

    /// The quickest place for this many rows on the current pool. Each engine holds its own last answers,
    /// so rules that hold any stay on one.
    pub fn choose(&mut self, rules: &RuleBase, rows: usize) -> Result<Place, DeviceError> {
        if rules.outputs().iter().any(|output| output.inference().holds) {
            return Ok(CPU);
        }
        let time = cpu_time(self.get(rules, CPU)?, rows as u64);
        let open =
            self.0.iter().map(|it| it.0).find(|it| it.0 == Backend::Cuda && time > MIN_GPU_WORK);
        Ok(open.unwrap_or_else(|| (Backend::for_work(time), 0)))
    }
}
