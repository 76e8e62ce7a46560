//! Safe calls into HiGHS, for what good_lp and the `highs` crate do not offer.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::null;

use highs_sys::{self as sys, HighsInt};

use super::{Limits, Row};
use crate::algo::deadline::Deadline;
use crate::error::Error;

/// Values of HiGHS's options.
pub const DEVEX_WEIGHTS: i32 = 1;
pub const STEEPEST_EDGE_WEIGHTS: i32 = 2;
pub const NO_SCALING: i32 = 0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Optimal,
    Infeasible,
    Stopped,
    Failed(HighsInt),
}

/// What HiGHS tells while it solves an integer program.
pub enum Progress<'a> {
    Solution(&'a [f64]),
    Bound(f64),
}

struct Listener<'a> {
    listen: &'a (dyn Fn(Progress) + Sync),
    /// Whether the run should go on.
    wanted: &'a (dyn Fn() -> bool + Sync),
}

pub struct Bounds {
    column: usize,
    lower: f64,
    upper: f64,
}

impl Bounds {
    /// Of a column in [0, 1] that is free, or fixed at one end.
    pub fn of_binary(column: usize, fixed: Option<bool>) -> Self {
        Self { column, lower: f64::from(fixed == Some(true)), upper: f64::from(fixed != Some(false)) }
    }
}

/// Rows or columns, each with its two ends and its coefficients.
#[derive(Default)]
pub struct Batch {
    lower: Vec<f64>,
    upper: Vec<f64>,
    starts: Vec<HighsInt>,
    places: Vec<HighsInt>,
    values: Vec<f64>,
}

impl Batch {
    pub fn push(&mut self, lower: f64, upper: f64, terms: impl IntoIterator<Item = (usize, f64)>) {
        self.lower.push(lower);
        self.upper.push(upper);
        self.starts.push(self.places.len() as HighsInt);
        for (place, by) in terms {
            self.places.push(place as HighsInt);
            self.values.push(by);
        }
    }
}

/// The values of the columns and the prices of the rows.
pub struct Point {
    pub values: Vec<f64>,
    pub prices: Vec<f64>,
}

/// The status of each column and row in the simplex method.
#[derive(Clone, Default)]
pub struct Basis {
    pub columns: Vec<HighsInt>,
    pub rows: Vec<HighsInt>,
}

impl Basis {
    pub const BASIC: HighsInt = sys::kHighsBasisStatusBasic;
    pub const AT_LOWER: HighsInt = sys::kHighsBasisStatusLower;
}

pub struct Highs(highs::Model);

pub fn version() -> String {
    // SAFETY: these return constants.
    unsafe { format!("{}.{}.{}", sys::Highs_versionMajor(), sys::Highs_versionMinor(), sys::Highs_versionPatch()) }
}

fn require(status: HighsInt, call: &str) -> Result<(), Error> {
    if status == sys::STATUS_ERROR { Err(Error::fault(format!("HiGHS refused {call}"))) } else { Ok(()) }
}

unsafe extern "C" fn relay(
    kind: c_int,
    _message: *const c_char,
    out: *const sys::HighsCallbackDataOut,
    input: *mut sys::HighsCallbackDataIn,
    listener: *mut c_void,
) {
    // SAFETY: `run_calling` passes a `Listener` that outlives the run, and HiGHS passes live structs.
    let (&Listener { listen, wanted }, out, input) = unsafe { (&*listener.cast::<Listener>(), &*out, input.as_mut()) };
    if kind == sys::kHighsCallbackMipImprovingSolution && !out.mip_solution.is_null() {
        // SAFETY: HiGHS states the length.
        let values = unsafe { std::slice::from_raw_parts(out.mip_solution, out.mip_solution_size as usize) };
        listen(Progress::Solution(values));
    } else if let Some(input) = input {
        if kind == sys::kHighsCallbackMipInterrupt {
            listen(Progress::Bound(out.mip_dual_bound));
        }
        input.user_interrupt = (!wanted()).into();
    }
}

// SAFETY, for every call below: the pointer is that of a live model, and each slice has the length that HiGHS
// reads or writes, since it is made from the model's own counts or checked against them.
impl Highs {
    pub fn new(model: highs::Model, limits: Limits) -> Result<Self, Error> {
        thread_local!(static POOL_SIZE: Cell<Option<usize>> = const { Cell::new(None) });
        // HiGHS keeps one pool for each calling thread, and refuses to run with another size.
        let last_size = POOL_SIZE.replace(Some(limits.threads));
        if last_size.is_some_and(|size| size != limits.threads) {
            unsafe { sys::Highs_resetGlobalScheduler(1) };
        }
        let mut highs = Self(model);
        highs.0.make_quiet();
        highs.set("threads", limits.threads as i32)?;
        highs.set("random_seed", (limits.seed % (1 << 31)) as i32)?;
        Ok(highs)
    }

    fn raw(&mut self) -> *mut c_void {
        self.0.as_mut_ptr()
    }

    pub fn set(&mut self, option: &str, value: impl highs::HighsOptionValue) -> Result<(), Error> {
        self.0.try_set_option(option, value).map_err(|_| Error::fault(format!("HiGHS refused the option {option}")))
    }

    pub fn set_costs(&mut self, costs: &[f64]) -> Result<(), Error> {
        assert_eq!(costs.len(), self.0.num_cols());
        let last = costs.len() as HighsInt - 1;
        require(unsafe { sys::Highs_changeColsCostByRange(self.raw(), 0, last, costs.as_ptr()) }, "costs")
    }

    /// The columns ascend.
    pub fn set_bounds(&mut self, changes: &[Bounds]) -> Result<(), Error> {
        let columns: Vec<_> = changes.iter().map(|change| change.column as HighsInt).collect();
        let lower: Vec<_> = changes.iter().map(|change| change.lower).collect();
        let upper: Vec<_> = changes.iter().map(|change| change.upper).collect();
        let count = columns.len() as HighsInt;
        let status = unsafe {
            sys::Highs_changeColsBoundsBySet(self.raw(), count, columns.as_ptr(), lower.as_ptr(), upper.as_ptr())
        };
        require(status, "bounds")
    }

    pub fn add_rows<'a>(&mut self, rows: impl Iterator<Item = &'a Row>) -> Result<(), Error> {
        let mut batch = Batch::default();
        for row in rows {
            batch.push(row.side(), if row.is_equation() { row.side() } else { f64::INFINITY }, row.terms());
        }
        self.add_row_batch(&batch)
    }

    pub fn add_row_batch(&mut self, Batch { lower, upper, starts, places, values }: &Batch) -> Result<(), Error> {
        let status = unsafe {
            sys::Highs_addRows(
                self.raw(),
                lower.len() as HighsInt,
                lower.as_ptr(),
                upper.as_ptr(),
                places.len() as HighsInt,
                starts.as_ptr(),
                places.as_ptr(),
                values.as_ptr(),
            )
        };
        require(status, "rows")
    }

    pub fn add_column_batch(&mut self, costs: &[f64], batch: &Batch) -> Result<(), Error> {
        let Batch { lower, upper, starts, places, values } = batch;
        assert_eq!(costs.len(), lower.len());
        let status = unsafe {
            sys::Highs_addCols(
                self.raw(),
                lower.len() as HighsInt,
                costs.as_ptr(),
                lower.as_ptr(),
                upper.as_ptr(),
                places.len() as HighsInt,
                starts.as_ptr(),
                places.as_ptr(),
                values.as_ptr(),
            )
        };
        require(status, "columns")
    }

    pub fn objective(&mut self) -> f64 {
        unsafe { sys::Highs_getObjectiveValue(self.raw()) }
    }

    pub fn delete_rows(&mut self, doomed: &[bool]) -> Result<(), Error> {
        assert_eq!(doomed.len(), self.0.num_rows());
        let mut mask: Vec<HighsInt> = doomed.iter().map(|&doomed| doomed.into()).collect();
        require(unsafe { sys::Highs_deleteRowsByMask(self.raw(), mask.as_mut_ptr()) }, "to delete rows")
    }

    pub fn set_start(&mut self, values: &[f64]) -> Result<(), Error> {
        assert_eq!(values.len(), self.0.num_cols());
        require(unsafe { sys::Highs_setSolution(self.raw(), values.as_ptr(), null(), null(), null()) }, "a warm start")
    }

    pub fn set_names(&mut self, names: Vec<String>) -> Result<(), Error> {
        assert_eq!(names.len(), self.0.num_cols());
        for (column, name) in (0..).zip(names) {
            let name = CString::new(name).map_err(|error| Error::fault(error.to_string()))?;
            require(unsafe { sys::Highs_passColName(self.raw(), column, name.as_ptr()) }, "a column's name")?;
        }
        Ok(())
    }

    pub fn write(&mut self, path: &Path) -> Result<(), Error> {
        let path =
            CString::new(path.as_os_str().as_encoded_bytes()).map_err(|error| Error::fault(error.to_string()))?;
        require(unsafe { sys::Highs_writeModel(self.raw(), path.as_ptr()) }, "to write the model")
    }

    pub fn basis(&mut self) -> Option<Basis> {
        if self.integer_info(c"basis_validity") != sys::kHighsBasisValidityValid {
            return None;
        }
        let mut basis = Basis { columns: vec![0; self.0.num_cols()], rows: vec![0; self.0.num_rows()] };
        unsafe { sys::Highs_getBasis(self.raw(), basis.columns.as_mut_ptr(), basis.rows.as_mut_ptr()) };
        Some(basis)
    }

    /// HiGHS repairs a basis that has lost rows or columns, and starts afresh if it cannot.
    pub fn set_basis(&mut self, basis: &Basis) {
        assert_eq!((basis.columns.len(), basis.rows.len()), (self.0.num_cols(), self.0.num_rows()));
        unsafe { sys::Highs_setBasis(self.raw(), basis.columns.as_ptr(), basis.rows.as_ptr()) };
    }

    /// Forgets the basis and the solution.
    pub fn clear(&mut self) {
        unsafe { sys::Highs_clearSolver(self.raw()) };
    }

    pub fn run(&mut self, deadline: Deadline) -> Result<Status, Error> {
        self.set("time_limit", deadline.seconds_by_the_clock())?;
        let status = unsafe {
            // The clock otherwise adds up across runs.
            sys::Highs_zeroAllClocks(self.raw());
            sys::Highs_run(self.raw());
            sys::Highs_getModelStatus(self.raw())
        };
        Ok(match status {
            sys::MODEL_STATUS_OPTIMAL => Status::Optimal,
            sys::MODEL_STATUS_INFEASIBLE | sys::MODEL_STATUS_UNBOUNDED_OR_INFEASIBLE => Status::Infeasible,
            sys::MODEL_STATUS_REACHED_TIME_LIMIT
            | sys::MODEL_STATUS_REACHED_ITERATION_LIMIT
            | sys::MODEL_STATUS_REACHED_SOLUTION_LIMIT
            | sys::MODEL_STATUS_OBJECTIVE_BOUND
            | sys::MODEL_STATUS_REACHED_INTERRUPT
            | sys::MODEL_STATUS_REACHED_MEMORY_LIMIT => Status::Stopped,
            other => Status::Failed(other),
        })
    }

    pub fn run_with(
        &mut self,
        deadline: Deadline,
        wanted: &(dyn Fn() -> bool + Sync),
        listen: &(dyn Fn(Progress) + Sync),
    ) -> Result<Status, Error> {
        let kinds = [sys::kHighsCallbackMipImprovingSolution, sys::kHighsCallbackMipInterrupt];
        self.run_calling(&kinds, deadline, wanted, listen)
    }

    /// Solves an LP for as long as that is `wanted`.
    pub fn run_while(&mut self, deadline: Deadline, wanted: &(dyn Fn() -> bool + Sync)) -> Result<Status, Error> {
        self.run_calling(&[sys::kHighsCallbackSimplexInterrupt], deadline, wanted, &|_| {})
    }

    fn run_calling(
        &mut self,
        kinds: &[c_int],
        deadline: Deadline,
        wanted: &(dyn Fn() -> bool + Sync),
        listen: &(dyn Fn(Progress) + Sync),
    ) -> Result<Status, Error> {
        let wanted = || !deadline.passed() && wanted();
        let mut listener = Listener { listen, wanted: &wanted };
        require(unsafe { sys::Highs_setCallback(self.raw(), Some(relay), (&raw mut listener).cast()) }, "a callback")?;
        let started = kinds
            .iter()
            .try_for_each(|&kind| require(unsafe { sys::Highs_startCallback(self.raw(), kind) }, "a callback"));
        let status = started.and_then(|()| self.run(deadline));
        for &kind in kinds {
            unsafe { sys::Highs_stopCallback(self.raw(), kind) };
        }
        status
    }

    fn integer_info(&mut self, name: &CStr) -> HighsInt {
        let mut value = 0;
        unsafe { sys::Highs_getIntInfoValue(self.raw(), name.as_ptr(), &mut value) };
        value
    }

    pub fn has_feasible_solution(&mut self) -> bool {
        self.integer_info(c"primal_solution_status") == sys::SOLUTION_STATUS_FEASIBLE
    }

    /// Whether the last run got past presolve, to the root of its tree.
    pub fn has_searched(&mut self) -> bool {
        let mut nodes = 0;
        unsafe { sys::Highs_getInt64InfoValue(self.raw(), c"mip_node_count".as_ptr(), &mut nodes) };
        nodes > 0
    }

    pub fn dual_bound(&mut self) -> f64 {
        let mut bound = 0.0;
        unsafe { sys::Highs_getDoubleInfoValue(self.raw(), c"mip_dual_bound".as_ptr(), &mut bound) };
        bound
    }

    /// Zeros stand for what the last run did not find.
    pub fn solution(&mut self) -> Point {
        let mut values = vec![0.0; self.0.num_cols()];
        let mut prices = vec![0.0; self.0.num_rows()];
        let none = std::ptr::null_mut();
        unsafe { sys::Highs_getSolution(self.raw(), values.as_mut_ptr(), none, none, prices.as_mut_ptr()) };
        Point { values, prices }
    }

    /// Row prices along which the dual of an infeasible LP grows without end.
    pub fn dual_ray(&mut self) -> Option<Vec<f64>> {
        let mut found = 0;
        let mut ray = vec![0.0; self.0.num_rows()];
        unsafe { sys::Highs_getDualRay(self.raw(), &mut found, ray.as_mut_ptr()) };
        (found != 0).then_some(ray)
    }
}
