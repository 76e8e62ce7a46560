//! The optimum of a problem in P, kept up to date.

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use streamgrid::Change;

use crate::errors::{exception, problem};

/// The fate, the need, and its supply before and after.
type Line = (&'static str, String, Option<String>, Option<String>);

#[pyclass(frozen, module = "streamgrid._native")]
pub struct Maintainer(Mutex<streamgrid::Maintainer>);

fn lines(changes: Vec<Change>) -> Vec<Line> {
    changes.into_iter().map(|change| (change.fate.name(), change.need, change.before, change.after)).collect()
}

impl Maintainer {
    fn inner(&self) -> MutexGuard<'_, streamgrid::Maintainer> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Maintainer {
    #[new]
    fn new(py: Python, instance: &str, name: &str) -> PyResult<Self> {
        let problem = problem(name)?;
        let inner = py.detach(|| streamgrid::Maintainer::from_json(instance, problem));
        Ok(Self(Mutex::new(inner.map_err(exception)?)))
    }

    fn cost(&self) -> f64 {
        self.inner().cost()
    }

    fn arrive(&self, id: &str, at: &str, sql: &str) -> PyResult<Vec<Line>> {
        self.inner().arrive(id, at, sql).map(lines).map_err(exception)
    }

    fn leave(&self, id: &str) -> PyResult<Vec<Line>> {
        self.inner().leave(id).map(lines).map_err(exception)
    }

    /// The instance and its plan, as JSON.
    fn documents(&self) -> (String, String) {
        let inner = self.inner();
        (inner.instance_json(), inner.plan_json())
    }
}
