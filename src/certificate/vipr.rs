//! A proof in VIPR's format (Cheung, Gleixner and Steffy), whose objective and first rows must follow from our program.
//!
//! It takes the part of the format that a bound needs: no equation and no solution. Each row is kept as `terms ≥ side`.

use std::collections::{BTreeMap, BTreeSet};

use super::grid::Exact;
use super::model::Column;
use super::premises::Premises;
use super::reader::Reader;
use crate::error::InputError;

/// Of all derived rows together: the assumptions that they take on, and the terms of the rows that they use. A short line can
/// name a long row, so the size of the file bounds neither.
const ASSUMPTION_LIMIT: usize = 10_000_000;
const TERMS_PER_BYTE: usize = 100;

/// The places of the variables ascend, and no coefficient is zero.
type Terms = Vec<(usize, Exact)>;

#[derive(Default)]
struct Inequality {
    terms: Terms,
    side: Exact,
}

impl Inequality {
    fn is_absurd(&self) -> bool {
        self.terms.is_empty() && self.side > Exact::ZERO
    }

    fn implies(&self, other: &Self) -> bool {
        self.is_absurd() || (self.terms == other.terms && self.side >= other.side)
    }

    fn has_integer_terms(&self) -> bool {
        self.terms.iter().all(|(_, by)| by.denominator().is_one())
    }

    /// Whether each integer point meets this or `other`.
    fn is_complement_of(&self, other: &Self) -> bool {
        let are_opposite = self.terms == negated(&other.terms) && &self.side + &other.side == Exact::ONE;
        are_opposite && self.has_integer_terms() && self.side.denominator().is_one()
    }
}

fn negated(terms: &Terms) -> Terms {
    terms.iter().map(|(variable, by)| (*variable, -by)).collect()
}

#[derive(Default)]
struct Constraint {
    inequality: Inequality,
    /// Whether the file states it with ≤.
    is_flipped: bool,
    assumptions: BTreeSet<usize>,
    last_use: i64,
}

struct Proof<'r, 't> {
    reader: &'r mut Reader<'t>,
    /// By variable, ascending.
    columns: Vec<Column>,
    constraints: Vec<Constraint>,
    /// By variable. All are zero between two derivations.
    sums: Vec<Exact>,
    assumptions_taken: usize,
    terms_used: usize,
}

impl Proof<'_, '_> {
    fn read_variables(&mut self, premises: &Premises) -> Result<(), InputError> {
        self.reader.expect("VAR")?;
        for _ in 0..self.reader.count()? {
            let column = self.reader.word()?.strip_prefix('x').and_then(|number| number.parse::<Column>().ok());
            let column = column.filter(|&own| (own as usize) < premises.program.costs.len());
            let column = column.filter(|own| self.columns.last() < Some(own));
            self.columns.push(column.ok_or_else(|| self.reader.error("expected a later choice of the program"))?);
        }
        let count = self.columns.len();
        self.sums = vec![Exact::ZERO; count];
        self.reader.expect("INT")?;
        for number in std::iter::once(count).chain(0..count) {
            self.reader.number("that all variables are integers, in their order", number..=number)?;
        }
        Ok(())
    }

    fn read_terms(&mut self) -> Result<Terms, InputError> {
        let mut terms = Terms::new();
        for _ in 0..self.reader.count()? {
            let first = terms.last().map_or(0, |(variable, _)| variable + 1);
            let variable = self.reader.number("a later variable", first..self.columns.len())?;
            terms.push((variable, self.reader.fraction()?));
        }
        terms.retain(|(_, by)| !by.is_zero());
        Ok(terms)
    }

    fn read_constraint(&mut self) -> Result<Constraint, InputError> {
        let is_flipped = self.reader.one_of(&["G", "L"])? == "L";
        let side = self.reader.fraction()?;
        let terms = self.read_terms()?;
        let inequality =
            if is_flipped { Inequality { terms: negated(&terms), side: -side } } else { Inequality { terms, side } };
        Ok(Constraint { inequality, is_flipped, assumptions: BTreeSet::new(), last_use: i64::MAX })
    }

    /// No variable is negative, so a row may have larger coefficients than its premise.
    fn read_premise(&mut self, premises: &Premises) -> Result<(), InputError> {
        let name = self.reader.word()?;
        let premise =
            premises.row(name).ok_or_else(|| self.reader.error(format_args!("no valid row is named {name:?}")))?;
        let stated = self.read_constraint()?;
        let Inequality { terms, side } = &stated.inequality;
        let mut surplus: BTreeMap<_, _> =
            terms.iter().map(|(variable, by)| (self.columns[*variable], by.clone())).collect();
        for (column, by) in premise.terms {
            *surplus.entry(column).or_default() -= Exact::from(by);
        }
        let follows = *side <= Exact::from(premise.side) && surplus.values().all(|more| *more >= Exact::ZERO);
        self.reader.require(follows, format_args!("{name} does not follow from the instance"))?;
        self.constraints.push(stated);
        Ok(())
    }

    fn read_reference(&mut self) -> Result<usize, InputError> {
        let now = self.constraints.len();
        let place = self.reader.number("an earlier row", ..now)?;
        let Constraint { inequality, assumptions, last_use, .. } = &self.constraints[place];
        self.reader.require(*last_use >= now as i64, "a row is used after its last use")?;
        self.assumptions_taken += assumptions.len();
        self.terms_used += inequality.terms.len();
        self.reader
            .require(self.assumptions_taken <= ASSUMPTION_LIMIT, "its rows take on over 10 million assumptions")?;
        let is_short = self.terms_used <= TERMS_PER_BYTE * self.reader.bytes;
        self.reader
            .require(is_short, format_args!("its rows use over {TERMS_PER_BYTE} terms for each of its bytes"))?;
        Ok(place)
    }

    /// A sum of earlier rows, whose assumptions `stated` takes on.
    fn read_sum(&mut self, stated: &mut Constraint) -> Result<Inequality, InputError> {
        let mut sum = Inequality::default();
        let mut touched = Vec::new();
        for _ in 0..self.reader.count()? {
            let place = self.read_reference()?;
            let Constraint { inequality, is_flipped, assumptions, .. } = &self.constraints[place];
            let written = self.reader.fraction()?;
            let multiplier = if *is_flipped == stated.is_flipped { written } else { -written };
            self.reader.require(multiplier >= Exact::ZERO, "a multiplier has the wrong sign")?;
            for (variable, by) in &inequality.terms {
                if self.sums[*variable].is_zero() {
                    touched.push(*variable);
                }
                self.sums[*variable] += by * &multiplier;
            }
            sum.side += &inequality.side * &multiplier;
            stated.assumptions.extend(assumptions);
        }
        sum.terms.extend(touched.into_iter().map(|variable| (variable, std::mem::take(&mut self.sums[variable]))));
        sum.terms.retain(|(_, by)| !by.is_zero());
        sum.terms.sort_by_key(|&(variable, _)| variable);
        Ok(sum)
    }

    /// Whether `stated` holds in two branches that leave out no integer point. It takes on their other assumptions.
    fn read_branches(&mut self, stated: &mut Constraint) -> Result<bool, InputError> {
        let mut holds = true;
        let mut branches = [0; 2];
        for branch in &mut branches {
            let closing = self.read_reference()?;
            *branch = self.read_reference()?;
            let Constraint { inequality, assumptions, .. } = &self.constraints[closing];
            holds &= inequality.implies(&stated.inequality);
            stated.assumptions.extend(assumptions.iter().filter(|&other| other != branch));
        }
        let [left, right] = branches.map(|branch| &self.constraints[branch].inequality);
        Ok(holds && left.is_complement_of(right))
    }

    fn read_derivation(&mut self) -> Result<(), InputError> {
        self.reader.word()?;
        let mut stated = self.read_constraint()?;
        self.reader.expect("{")?;
        let holds = match self.reader.one_of(&["asm", "lin", "rnd", "uns"])? {
            "asm" => stated.assumptions.insert(self.constraints.len()),
            "lin" => self.read_sum(&mut stated)?.implies(&stated.inequality),
            "rnd" => {
                let sum = self.read_sum(&mut stated)?;
                sum.has_integer_terms()
                    && Inequality { side: sum.side.ceil().into(), ..sum }.implies(&stated.inequality)
            }
            _ => self.read_branches(&mut stated)?,
        };
        self.reader.require(holds, "this row does not follow from its reason")?;
        self.reader.expect("}")?;
        stated.last_use = self.reader.number("the last use of the row", -1..)?;
        self.constraints.push(stated);
        Ok(())
    }
}

/// Returns the bound that is proved, or `None` if it is proved that there is no plan.
pub fn check(reader: &mut Reader, premises: &Premises) -> Result<Option<Exact>, InputError> {
    reader.skip_comments_from_here();
    let mut proof = Proof {
        reader,
        columns: Vec::new(),
        constraints: Vec::new(),
        sums: Vec::new(),
        assumptions_taken: 0,
        terms_used: 0,
    };
    proof.reader.expect("VER")?;
    proof.reader.expect("1.0")?;
    proof.read_variables(premises)?;

    proof.reader.expect("OBJ")?;
    proof.reader.expect("min")?;
    let objective = proof.read_terms()?;
    let program = premises.program;
    let cost = |variable: usize| program.grid.exact(program.costs[proof.columns[variable] as usize].into());
    let is_no_dearer = objective.iter().all(|(variable, by)| *by <= cost(*variable));
    proof.reader.require(is_no_dearer, "the objective charges more than a choice costs")?;

    proof.reader.expect("CON")?;
    let count = proof.reader.count()?;
    proof.reader.number("the number of bounds among the rows", ..=count)?;
    for _ in 0..count {
        proof.read_premise(premises)?;
    }

    proof.reader.expect("RTP")?;
    let mut bound = None;
    if proof.reader.one_of(&["range", "infeas"])? == "range" {
        bound = Some(proof.reader.fraction()?);
        proof.reader.expect("inf")?;
    }
    for word in ["SOL", "0", "DER"] {
        proof.reader.expect(word)?;
    }
    for _ in 0..proof.reader.count()? {
        proof.read_derivation()?;
    }
    let claim = match bound.clone() {
        Some(side) => Inequality { terms: objective, side },
        None => Inequality { terms: Terms::new(), side: Exact::ONE },
    };
    let last = proof.constraints.last();
    let is_proved = last.is_some_and(|last| last.assumptions.is_empty() && last.inequality.implies(&claim));
    proof.reader.require(is_proved, "the last row does not prove the claim without assumptions")?;
    Ok(bound)
}
