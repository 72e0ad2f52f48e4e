//! The native base of `sidestep.Rules`. What is not a NumPy array or a list of numbers goes to
//! `_arrays.py`, which converts it and calls back.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use numpy::PyArrayDyn;
use numpy::prelude::*;
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::{PyDict, PyFloat, PyTuple};
use rayon::prelude::*;
use sidestep_data::RulesPlot;
use sidestep_data::analysis::{evaluate_showing_gaps, explain, input_named};
use sidestep_formats::{OutputFile, rules_in_words, rules_to_toml};
use sidestep_fuzzy::{Backend, DeviceError, Engine, Rows, RuleBase, Variable};

use crate::batches::{Array, FEW_ROWS, in_slices, row_axes, widened};
use crate::engines::{CPU, Engines, backend_named};
use crate::errors::{device, invalid, unwritten};
use crate::files::{self, Source};
use crate::{pool, resident};

#[pyclass(frozen, subclass, module = "sidestep._native")]
pub struct Rules {
    pub(crate) rules: RuleBase,
    engines: Mutex<Engines>,
}

/// An array of zeros. Python allocates it, and so raises `MemoryError`.
fn zeros<'py>(py: Python<'py>, shape: &[usize]) -> PyResult<Bound<'py, PyArrayDyn<f32>>> {
    if shape
        .iter()
        .try_fold(1_usize, |all, &axis| all.checked_mul(axis))
        .is_some_and(|it| it <= 1 << 16)
    {
        return Ok(PyArrayDyn::zeros(py, shape, false));
    }
    Ok(py.import("numpy")?.call_method1("zeros", (shape, "float32"))?.cast_into()?)
}

fn names<'py>(py: Python<'py>, variables: &[Variable]) -> PyResult<Bound<'py, PyTuple>> {
    PyTuple::new(py, variables.iter().map(Variable::name))
}

impl Rules {
    fn lock(&self, py: Python) -> MutexGuard<'_, Engines> {
        self.engines.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner)
    }

    /// An array with `tail` as the shape of each row's answer, which `fill` makes of some rows at a time.
    fn answer<'py>(
        &self,
        py: Python<'py>,
        (x, backend): (&Array, &str),
        tail: &[usize],
        fill: fn(&mut Engine, Rows, &mut [f32]) -> Result<(), DeviceError>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (inputs, width) = (self.rules.inputs().len(), tail.iter().product::<usize>());
        let ((numbers, mut shape), backend) = (x.rows(inputs)?, backend_named(backend)?);
        let count = shape.iter().product();
        shape.extend(tail);
        let array = zeros(py, &shape)?;
        let mut writer = array.readwrite();
        let (out, mut place) = (writer.as_slice_mut()?, backend.map(|backend| (backend, 0)));
        if count <= FEW_ROWS && place.is_none_or(|it| it == CPU) {
            self.lock(py)
                .get(&self.rules, CPU)
                .and_then(|it| fill(it, numbers, out))
                .map_err(device)?;
        } else {
            // The lock is not kept between slices, where a signal's handler may call again. It is taken
            // outside the pool, since a worker that held it could steal another call's job, and deadlock.
            in_slices(py, count, |pool, part| {
                let engines = &mut *self.engines.lock().unwrap_or_else(PoisonError::into_inner);
                let rows = numbers.slice(part.start * inputs..part.end * inputs);
                let out = &mut out[part.start * width..part.end * width];
                let filled = pool.install(|| {
                    let chosen = place.map_or_else(|| engines.choose(&self.rules, count), Ok)?;
                    fill(engines.get(&self.rules, *place.insert(chosen))?, rows, out)
                });
                filled.map_err(device)
            })?;
        }
        Ok(array.into_any())
    }

    /// Has `_arrays.py` convert `x`, and call `method` again.
    fn convert<'py>(
        this: &Bound<'py, Self>,
        method: &str,
        x: &Bound<'py, PyAny>,
        backend: &str,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = this.py();
        py.import(intern!(py, "sidestep._arrays"))?
            .call_method1(intern!(py, "answer"), (this, method, x, backend))
    }

    /// One row, from a call's arguments.
    fn row(&self, values: &Bound<PyTuple>, named: Option<&Bound<PyDict>>) -> PyResult<Vec<f64>> {
        let (inputs, mut row) = (self.rules.inputs(), Vec::new());
        let given = values.len() + named.map_or(0, |it| it.len());
        if given != inputs.len() {
            let names = names(values.py(), inputs)?;
            return Err(PyTypeError::new_err(format!(
                "it needs a value for each of {names}, but has {given}"
            )));
        }
        values.iter_borrowed().try_for_each(|value| value.extract().map(|it| row.push(it)))?;
        let mut rest = vec![None; inputs.len() - row.len()];
        for (name, value) in named.into_iter().flatten() {
            let index = input_named(&self.rules, &name.extract::<String>()?);
            let index = index.map_err(|error| PyTypeError::new_err(error.to_string()))?;
            match index.checked_sub(row.len()).map(|at| &mut rest[at]) {
                Some(place @ None) => *place = Some(value.extract::<f64>()?),
                _ => return Err(PyTypeError::new_err(format!("`{name}` has two values"))),
            }
        }
        row.extend(rest.into_iter().flatten());
        Ok(row)
    }
}

#[pymethods]
impl Rules {
    #[new]
    fn new(source: &Source) -> Self {
        Self { rules: source.0.clone(), engines: Mutex::default() }
    }

    /// The names of its inputs, in the order of a row.
    #[getter]
    fn inputs<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        names(py, self.rules.inputs())
    }

    /// The names of its outputs, in the order of an answer.
    #[getter]
    fn outputs<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        names(py, self.rules.outputs())
    }

    /// Its rules, in words.
    #[getter]
    fn words(&self) -> Vec<String> {
        rules_in_words(&self.rules).into_iter().collect()
    }

    /// Whether no term has any uncertainty.
    #[getter]
    fn is_type_1(&self) -> bool {
        self.rules.is_type_1()
    }

    fn __len__(&self) -> usize {
        self.rules.rules().len()
    }

    fn __eq__(&self, other: &Self) -> bool {
        // A default may be NaN.
        rules_to_toml(&self.rules, "") == rules_to_toml(&other.rules, "")
    }

    /// The answer to one row: a float, or a tuple if there are several outputs.
    #[pyo3(signature = (*values, **named))]
    fn __call__<'py>(
        &self,
        values: &Bound<'py, PyTuple>,
        named: Option<&Bound<PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, row) =
            (values.py(), Vec::from_iter(self.row(values, named)?.iter().map(|&it| it as f32)));
        let mut out = vec![0.0; self.rules.outputs().len()];
        self.lock(py)
            .get(&self.rules, CPU)
            .and_then(|it| it.evaluate_values(Rows::Single(&row), &mut out))
            .map_err(device)?;
        Ok(match out[..] {
            [only] => PyFloat::new(py, only.into()).into_any(),
            _ => PyTuple::new(py, out)?.into_any(),
        })
    }

    /// Each output's value, for rows along the last axis of `x`, on the device where `x` lies.
    #[pyo3(signature = (x, *, backend = "auto"))]
    fn evaluate<'py>(
        this: &Bound<'py, Self>,
        x: &Bound<'py, PyAny>,
        backend: &str,
    ) -> PyResult<Bound<'py, PyAny>> {
        let Some(array) = Array::of(x) else { return Self::convert(this, "evaluate", x, backend) };
        let tail = [this.get().rules.outputs().len()];
        this.get().answer(this.py(), (&array, backend), &tail, Engine::evaluate_values)
    }

    /// Like `evaluate`, with a further axis for the left and the right end of each output's interval.
    #[pyo3(signature = (x, *, backend = "auto"))]
    fn intervals<'py>(
        this: &Bound<'py, Self>,
        x: &Bound<'py, PyAny>,
        backend: &str,
    ) -> PyResult<Bound<'py, PyAny>> {
        let Some(array) = Array::of(x) else { return Self::convert(this, "intervals", x, backend) };
        let tail = [this.get().rules.outputs().len(), 2];
        this.get().answer(this.py(), (&array, backend), &tail, |engine, rows, out| {
            engine.evaluate_intervals(rows, out.as_chunks_mut().0)
        })
    }

    /// The lower and the upper strength of each rule, for each row. The processor works these out.
    fn strengths<'py>(
        this: &Bound<'py, Self>,
        x: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let Some(array) = Array::of(x) else { return Self::convert(this, "strengths", x, "cpu") };
        let (rules, py) = (&this.get().rules, this.py());
        let (inputs, count) = (rules.inputs().len(), rules.rules().len());
        let (numbers, shape) = array.rows(inputs)?;
        let strengths = zeros(py, &[&shape[..], &[count, 2]].concat())?;
        let mut writer = strengths.readwrite();
        let out = writer.as_slice_mut()?.as_chunks_mut().0;
        in_slices(py, shape.iter().product(), |pool, part| {
            let out = out[part.start * count..part.end * count].par_chunks_mut(count);
            pool.install(|| {
                out.zip(part).for_each(|(out, row)| {
                    let row = widened(numbers.slice(row * inputs..(row + 1) * inputs));
                    let is_blank = row.iter().any(|it| it.is_nan());
                    for (ends, it) in out.iter_mut().zip(rules.strengths(&row)) {
                        *ends = if is_blank {
                            [f32::NAN; 2]
                        } else {
                            [*it.start() as f32, *it.end() as f32]
                        };
                    }
                })
            });
            Ok(())
        })?;
        Ok(strengths.into_any())
    }

    /// The axes of `shape` that count rows.
    fn _row_axes(&self, shape: Vec<usize>) -> PyResult<Vec<usize>> {
        row_axes(&shape, self.rules.inputs().len()).map(Vec::from)
    }

    /// Queues the answers to the tensor `x` on `stream`, into the tensor `out`. With none, it waits for them.
    fn _evaluate_resident(
        &self,
        x: &Bound<PyAny>,
        out: &Bound<PyAny>,
        has_intervals: bool,
        stream: Option<usize>,
    ) -> PyResult<()> {
        resident::evaluate((&self.rules, &self.engines), [x, out], has_intervals, stream)
    }

    /// Says which rules fire for one row, and how strongly.
    #[pyo3(signature = (*values, **named))]
    fn explain(&self, values: &Bound<PyTuple>, named: Option<&Bound<PyDict>>) -> PyResult<String> {
        let (row, pool) = (self.row(values, named)?, pool::get(values.py())?);
        Ok(pool.install(|| explain(&self.rules, &row, Some(Backend::Cpu))).map_err(device)?.text)
    }

    fn _plot(&self, py: Python, over: Vec<String>, at: Vec<(String, f64)>) -> PyResult<String> {
        let plot = RulesPlot::new(&self.rules, &over, &at)
            .map_err(|it| invalid(it.to_string().replace("--", "")))?;
        let pool = pool::get(py)?;
        let answers = py.detach(|| {
            pool.install(|| evaluate_showing_gaps(&self.rules, &plot.rows(), Some(Backend::Cpu)))
        });
        Ok(plot.to_svg(&answers.map_err(device)?.0.estimates))
    }

    /// A dictionary with the keys of Sidestep's own file.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        files::to_table(py, &self.rules)
    }

    /// Its text as `toml`, `fis` or `fll`. Unless that is forced, it must give the same answers.
    #[pyo3(signature = (format = "toml", *, force = false))]
    fn dumps(&self, py: Python, format: &str, force: bool) -> PyResult<String> {
        match format {
            "toml" => Ok(rules_to_toml(&self.rules, "")),
            _ => files::to_text(py, &self.rules, &files::named(Some(format)), force),
        }
    }

    /// Writes it in the format that `path` names, as `dumps` would.
    #[pyo3(signature = (path, *, force = false))]
    fn save(&self, py: Python, path: PathBuf, force: bool) -> PyResult<()> {
        OutputFile::save(&path, files::to_text(py, &self.rules, &path, force)?).map_err(unwritten)
    }
}
