//! The evaluator of placements. Its results are made here, since a Python class would take longer than the scoring.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use streamgrid::view::{self, Limit, Network, NodeId, OperatorId};

use crate::errors::{place, problem, refusal};
use crate::instance::Instance;
use crate::views::packed;

/// The kinds of limit, in the order of [`kind`].
pub const LIMITS: [&str; 12] = [
    "host",
    "route",
    "move",
    "cpu",
    "memory",
    "power",
    "bandwidth",
    "latency",
    "deadline",
    "state-moved",
    "changes",
    "other",
];

fn kind(limit: Limit) -> usize {
    match limit {
        Limit::Host(_) => 0,
        Limit::Route(..) => 1,
        Limit::Move(_) => 2,
        Limit::Cpu(_) => 3,
        Limit::Memory(_) => 4,
        Limit::Power(_) => 5,
        Limit::Bandwidth(..) => 6,
        Limit::Latency => 7,
        Limit::Deadline(_) => 8,
        Limit::StateMoved => 9,
        Limit::Changes => 10,
        _ => 11,
    }
}

struct Names {
    operators: Vec<String>,
    nodes: Vec<String>,
}

/// A limit that a placement breaks.
#[pyclass(frozen, get_all, module = "streamgrid")]
pub struct Breach {
    /// host, route, move, cpu, memory, power, bandwidth, latency, deadline, state-moved or changes.
    limit: &'static str,
    /// The numbers of the operators that it concerns.
    operators: Vec<usize>,
    /// The numbers of the nodes that it concerns. A link has its sender and its receiver.
    nodes: Vec<usize>,
    /// The names of those operators or nodes.
    names: Vec<String>,
    /// What the placement takes. It is 1 for host, route and move, which are no amounts.
    used: f64,
    /// What the instance allows. It is 0 for host, route and move.
    allowed: f64,
}

#[pymethods]
impl Breach {
    fn __repr__(&self) -> String {
        let Self { limit, names, used, allowed, .. } = self;
        format!("Breach(limit={limit:?}, names={names:?}, used={used:?}, allowed={allowed:?})")
    }
}

/// The figures of one placement.
#[pyclass(frozen, module = "streamgrid")]
pub struct Score {
    /// Whether no limit is broken.
    #[pyo3(get)]
    valid: bool,
    /// The checker's cost, counted whether or not the limits hold. Infinite if a route is missing.
    #[pyo3(get)]
    cost: f64,
    /// The weighted tuple latency, in milliseconds.
    #[pyo3(get)]
    latency: f64,
    /// The sum of (used - allowed) / allowed over the broken limits: zero exactly if the placement is valid.
    #[pyo3(get)]
    excess: f64,
    breaches: Vec<view::Breach>,
    names: Arc<Names>,
}

#[pymethods]
impl Score {
    /// The limits that are broken.
    #[getter]
    fn broken(&self) -> Vec<Breach> {
        let described = |&view::Breach { limit, used, allowed, .. }: &view::Breach| {
            let (operators, nodes) = match limit {
                Limit::Host(id) | Limit::Move(id) | Limit::Deadline(id) => (vec![id.index()], vec![]),
                Limit::Route(from, to) => (vec![from.index(), to.index()], vec![]),
                Limit::Cpu(node) | Limit::Memory(node) | Limit::Power(node) => (vec![], vec![node.index()]),
                Limit::Bandwidth(from, to) => (vec![], vec![from.index(), to.index()]),
                _ => (vec![], vec![]),
            };
            let of_operators = operators.iter().map(|&operator| self.names.operators[operator].clone());
            let names = of_operators.chain(nodes.iter().map(|&node| self.names.nodes[node].clone())).collect();
            Breach { limit: LIMITS[kind(limit)], operators, nodes, names, used, allowed }
        };
        self.breaches.iter().map(described).collect()
    }

    fn __repr__(&self) -> String {
        let Self { cost, latency, excess, .. } = self;
        let valid = if self.valid { "True" } else { "False" };
        format!("Score(valid={valid}, cost={cost:?}, latency={latency:?}, excess={excess:?})")
    }
}

#[pyclass(frozen, module = "streamgrid._native")]
pub struct Evaluator {
    evaluator: Mutex<view::Evaluator>,
    names: Arc<Names>,
}

impl Evaluator {
    fn lock(&self) -> MutexGuard<'_, view::Evaluator> {
        self.evaluator.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn node(&self, number: i64) -> PyResult<NodeId> {
        place(number, self.names.nodes.len(), "node").map(NodeId::new)
    }

    fn hosts(&self, numbers: impl ExactSizeIterator<Item = i64>) -> PyResult<Vec<NodeId>> {
        let given = numbers.len();
        let wanted = self.names.operators.len();
        if given != wanted {
            return Err(refusal(format_args!(
                "a placement has a node for each of the {wanted} operators, but this has {given}"
            )));
        }
        let mut hosts = Vec::with_capacity(given);
        for number in numbers {
            hosts.push(self.node(number)?);
        }
        Ok(hosts)
    }
}

#[pymethods]
impl Evaluator {
    #[new]
    fn new(py: Python, instance: &Instance, name: &str) -> PyResult<Self> {
        let problem = problem(name)?;
        instance.0.work(py, |instance| {
            let evaluator = view::Evaluator::new(instance, problem)?;
            let network = Network::new(instance);
            let names = Names {
                operators: evaluator.dag().operators.iter().map(|operator| operator.name.clone()).collect(),
                nodes: network.ids().map(|id| network.node(id).name.into()).collect(),
            };
            Ok(Self { evaluator: Mutex::new(evaluator), names: Arc::new(names) })
        })
    }

    fn score(&self, hosts: Vec<i64>) -> PyResult<Score> {
        let hosts = self.hosts(hosts.into_iter())?;
        let mut evaluator = self.lock();
        let view::Score { valid, cost, latency, excess, .. } = evaluator.evaluate(&hosts);
        Ok(Score { valid, cost, latency, excess, breaches: evaluator.breaches().to_vec(), names: self.names.clone() })
    }

    /// `table` has `rows` rows of 64-bit integers. For each, the result has its cost, latency and excess, and a bit for
    /// each kind of limit that it breaks.
    fn score_all<'py>(&self, py: Python<'py>, table: &[u8], rows: usize) -> PyResult<Bound<'py, PyByteArray>> {
        let numbers = table.as_chunks().0;
        let figures = py.detach(|| {
            let mut evaluator = self.lock();
            let mut figures = Vec::new();
            let width = numbers.len() / rows.max(1);
            for row in 0..rows {
                let hosts = self.hosts(numbers[row * width..][..width].iter().copied().map(i64::from_ne_bytes))?;
                let score = evaluator.evaluate(&hosts);
                let kinds = evaluator.breaches().iter().fold(0u32, |kinds, breach| kinds | 1 << kind(breach.limit));
                figures.extend([score.cost, score.latency, score.excess, kinds.into()]);
            }
            PyResult::Ok(figures)
        })?;
        Ok(packed(py, &figures))
    }

    fn cost_of_move(&self, hosts: Vec<i64>, operator: i64, node: i64) -> PyResult<f64> {
        let operator = OperatorId::new(place(operator, self.names.operators.len(), "operator")?);
        Ok(self.lock().cost_of_move(&self.hosts(hosts.into_iter())?, operator, self.node(node)?))
    }
}
