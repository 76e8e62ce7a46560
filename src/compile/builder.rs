//! Collects operators, merging each with an equivalent one (Definition 3 and Algorithm 1 of the paper).

use rustc_hash::FxHashMap;

use crate::algo::digest;
use crate::model::cost_model::{CostModel, Kind};
use crate::model::dag::Operator;
use crate::model::ids::OperatorId;

pub struct Builder {
    pub model: CostModel,
    pub operators: Vec<Operator>,
    by_id: FxHashMap<String, OperatorId>,
    /// The query being compiled, if its operators must stay its own.
    owner: Option<String>,
}

/// An operator's output, and what it is made of.
#[derive(Clone)]
pub struct Output {
    pub operator: OperatorId,
    /// The part of the ids of its consumers that stands for it.
    pub lineage: String,
}

/// An operator before it has an id and needs.
pub struct Step<'a> {
    pub kind: Kind,
    pub name: &'a str,
    /// All that sets it apart from others of its name with the same inputs.
    pub label: String,
    pub rate: f64,
    pub width: f64,
    pub state: f64,
}

impl Builder {
    pub fn new(model: CostModel) -> Self {
        Self { model, operators: Vec::new(), by_id: FxHashMap::default(), owner: None }
    }

    pub fn begin_query(&mut self, id: &str) {
        self.owner = (!self.model.merge).then(|| id.to_owned());
    }

    /// Operators with equal ids are equivalent.
    pub fn intern(&mut self, mut operator: Operator) -> Output {
        let lineage = operator.id.clone();
        if let Some(owner) = self.owner.as_ref().filter(|_| !operator.is_sink()) {
            operator.id = format!("{}@{}", operator.id, digest(owner, 5));
        }
        let operator = *self.by_id.entry(operator.id.clone()).or_insert_with(|| {
            self.operators.push(operator);
            OperatorId::new(self.operators.len() - 1)
        });
        Output { operator, lineage }
    }

    pub fn id(inputs: &[&Output], name: &str, label: &str) -> String {
        let content = format!("{label:?} of {:?}", inputs.iter().map(|input| &input.lineage).collect::<Vec<_>>());
        format!("{name}-{}", digest(&content, 6))
    }

    pub fn add(&mut self, inputs: &[&Output], Step { kind, name, label, rate, width, state }: Step) -> Output {
        let arriving: f64 = inputs.iter().map(|input| self.operators[input.operator].rate).sum();
        let cpu = self.model.cpu_for(kind) * (arriving + if kind == Kind::Join { rate } else { 0.0 });
        let memory = self.model.memory_per_operator + self.model.memory_per_byte * state;
        // A stream that is joined with itself arrives once.
        let mut seen = std::collections::BTreeSet::new();
        self.intern(Operator {
            id: Self::id(inputs, name, &label),
            kind: name.into(),
            label: Some(label),
            inputs: inputs.iter().map(|input| input.operator).filter(|&input| seen.insert(input)).collect(),
            at: None,
            rate,
            width,
            needs: [cpu, memory, self.model.power_per_cpu * cpu],
            latency: self.model.latency_of(kind),
            state,
        })
    }
}
