//! A tree as witnesses and a VIPR proof.
//!
//! The proof assumes a solution that costs less than the bound, and each leaf sums rows to the absurd 0 ≥ 1. So all multipliers
//! of a leaf can be scaled to integers. A choice that could only lower the sums is left out altogether.

use std::fmt::Display;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::dual::{Dual, FRACTION_BITS, Fixings, Lemma, ROUNDING_BITS, Reason};
use super::tree::{Node, Tree};
use crate::algo::with_stack;
use crate::certificate::grid::{Grid, Units};
use crate::certificate::model::{Column, Program};
use crate::certificate::premises::Measure;
use crate::wording::push_words;

/// A leaf keeps the first of these numbers of digits after the point with which it holds.
const PRECISIONS: [u32; 4] = [0, 12, 24, FRACTION_BITS];
const ABSURD: &str = "G 1 0";

/// The number of a constraint in the proof.
type Index = usize;

struct Derived {
    text: String,
    last_use: Option<Index>,
}

struct Writer<'a> {
    program: &'a Program,
    tree: &'a Tree,
    /// That of the proof, and the assumption that a solution costs less. Neither is there if costs play no part.
    bound: Option<(i128, Index)>,
    /// Ascending. Variable v has the constraints 2v and 2v + 1 as its bounds.
    choices: Vec<Column>,
    variables: Vec<Option<usize>>,
    indices: FxHashMap<*const Lemma, Index>,
    premises: usize,
    derived: Vec<Derived>,
    /// On the way from the root to the present node.
    fixings: Fixings,
    assumptions: FxHashMap<Column, Index>,
}

/// In the order of their first use. What is rounded comes before its rounding.
fn used_lemmas(tree: &Tree) -> Vec<&Rc<Lemma>> {
    let mut lemmas = Vec::new();
    let mut seen = FxHashSet::default();
    for node in &tree.nodes {
        let Node::Leaf { dual, .. } = node else { continue };
        for (lemma, _) in &dual.multipliers {
            let source = if let Reason::Rounding { of, .. } = &lemma.reason { Some(of) } else { None };
            lemmas.extend(source.into_iter().chain([lemma]).filter(|lemma| seen.insert(Rc::as_ptr(lemma))));
        }
    }
    lemmas
}

fn used_choices(program: &Program, tree: &Tree, lemmas: &[&Rc<Lemma>]) -> Vec<Column> {
    let mut is_used = vec![false; program.costs.len()];
    for &(choice, by) in lemmas.iter().flat_map(|lemma| &lemma.row.terms) {
        is_used[choice as usize] |= by > 0;
    }
    for node in &tree.nodes {
        if let &Node::Fork { choice, .. } = node {
            is_used[choice as usize] = true;
        }
    }
    (0..is_used.len() as Column).filter(|&choice| is_used[choice as usize]).collect()
}

/// A count, and then each pair.
fn pairs<A: Display, B: Display>(pairs: &[(A, B)]) -> String {
    let mut text = pairs.len().to_string();
    for (first, second) in pairs {
        push_words(&mut text, [first as &dyn Display, second]);
    }
    text
}

impl Writer<'_> {
    /// Those of the variables.
    fn terms(&self, terms: impl IntoIterator<Item = (Column, Units)>) -> Vec<(usize, Units)> {
        let of_variable = |(choice, by): (Column, Units)| Some((self.variables[choice as usize]?, by));
        let mut terms: Vec<_> = terms.into_iter().filter_map(of_variable).filter(|&(_, by)| by != 0).collect();
        terms.sort_unstable();
        terms
    }

    fn stated(&self, lemma: &Lemma) -> String {
        format!("G {} {}", lemma.row.side, pairs(&self.terms(lemma.row.terms.iter().copied())))
    }

    fn derive(&mut self, stated: &str, reason: &str, uses: impl IntoIterator<Item = Index>) -> Index {
        let index = self.premises + self.derived.len();
        for earlier in uses.into_iter().filter_map(|used| used.checked_sub(self.premises)) {
            self.derived[earlier].last_use = Some(index);
        }
        self.derived.push(Derived { text: format!("d{index} {stated} {{ {reason} }}"), last_use: None });
        index
    }

    fn derive_by_sum(&mut self, stated: &str, rule: &str, sum: &[(Index, impl Display)]) -> Index {
        self.derive(stated, &format!("{rule} {}", pairs(sum)), sum.iter().map(|&(index, _)| index))
    }

    /// Each pair is a row that closes a branch, and the assumption that opens it.
    fn derive_by_branches(&mut self, stated: &str, branches: [[Index; 2]; 2]) -> Index {
        let mut reason = String::from("uns");
        push_words(&mut reason, branches.as_flattened());
        self.derive(stated, &reason, branches.into_iter().flatten())
    }

    /// The constraint that adds `by` to the coefficient of `variable` at the least loss, and its multiplier.
    fn bound_for(&self, variable: usize, by: i128) -> (Index, i128) {
        let choice = self.choices[variable];
        match self.fixings.get(&choice) {
            Some(&is_on) if is_on == (by > 0) => (self.assumptions[&choice], by),
            _ if by > 0 => (2 * variable, by),
            _ => (2 * variable + 1, -by),
        }
    }

    fn derive_rounding(&mut self, lemma: &Lemma, of: &Rc<Lemma>, multiplier: i128) -> Index {
        let rounded: FxHashMap<_, _> = self.terms(lemma.row.terms.iter().copied()).into_iter().collect();
        let mut sum = vec![(self.indices[&Rc::as_ptr(of)], multiplier)];
        for (variable, by) in self.terms(of.row.terms.iter().copied()) {
            let wanted = i128::from(rounded.get(&variable).copied().unwrap_or(0)) << ROUNDING_BITS;
            let lacking = wanted - multiplier * i128::from(by);
            if lacking != 0 {
                sum.push(self.bound_for(variable, lacking));
            }
        }
        let grid = Grid { exponent: -(ROUNDING_BITS as i32) };
        let sum: Vec<_> = sum.into_iter().map(|(index, multiplier)| (index, grid.exact(multiplier))).collect();
        self.derive_by_sum(&self.stated(lemma), "rnd", &sum)
    }

    fn derive_leaf(&mut self, exact: &Dual) -> Index {
        let wanted = self.bound.map_or(1, |(bound, _)| bound);
        let with_precision = |bits: u32| {
            let dual = exact.shortened(bits);
            let reduced = dual.reduced_costs(self.program);
            (bits == FRACTION_BITS || dual.bound(&reduced, &self.fixings) >= wanted).then_some((bits, dual, reduced))
        };
        let (bits, dual, reduced) = PRECISIONS.into_iter().find_map(with_precision).expect("the last one is taken");
        let shift = FRACTION_BITS - bits;
        let mut sum: Vec<_> = self.bound.iter().map(|&(_, cheaper)| (cheaper, -1 << bits)).collect();
        sum.extend(dual.multipliers.iter().map(|(lemma, by)| (self.indices[&Rc::as_ptr(lemma)], by >> shift)));
        for (variable, &choice) in self.choices.iter().enumerate() {
            if reduced[choice as usize] != 0 {
                sum.push(self.bound_for(variable, reduced[choice as usize] >> shift));
            }
        }
        self.derive_by_sum(ABSURD, "lin", &sum)
    }

    fn derive_node(&mut self, place: usize) -> Index {
        let (choice, branches) = match &self.tree.nodes[place] {
            Node::Leaf { dual, .. } => return self.derive_leaf(dual),
            &Node::Fork { choice, branches } => (choice, branches),
        };
        let variable = self.variables[choice as usize].expect("a fork's choice is a variable");
        let closed = [false, true].map(|is_on| {
            let assumption = self.derive(&format!("{} 1 {variable} 1", if is_on { "G 1" } else { "L 0" }), "asm", []);
            self.fixings.insert(choice, is_on);
            self.assumptions.insert(choice, assumption);
            [with_stack(|| self.derive_node(branches[usize::from(is_on)])), assumption]
        });
        self.fixings.remove(&choice);
        self.derive_by_branches(ABSURD, closed)
    }

    /// The witnesses, and the section `CON`.
    fn write_premises(&mut self, lemmas: &[&Rc<Lemma>]) -> (String, String) {
        let mut rows = String::new();
        for (variable, choice) in self.choices.iter().enumerate() {
            rows += &format!("lower_{choice} G 0 1 {variable} 1\nupper_{choice} G -1 1 {variable} -1\n");
        }
        self.premises = 2 * self.choices.len();
        let mut witnesses = String::new();
        let mut count = 0;
        for &lemma in lemmas {
            let name = match &lemma.reason {
                Reason::Program(place) => format!("row_{place}"),
                Reason::Witness { measure, goal, bounds } => {
                    let measure = if *measure == Measure::Cost { "cost" } else { "time" };
                    witnesses += &format!("% {measure} {goal} {}\n", pairs(bounds));
                    count += 1;
                    format!("witness_{}", count - 1)
                }
                Reason::Rounding { .. } => continue,
            };
            rows += &format!("{name} {}\n", self.stated(lemma));
            self.indices.insert(Rc::as_ptr(lemma), self.premises);
            self.premises += 1;
        }
        (
            format!("% witnesses {count}\n{witnesses}"),
            format!("CON {} {}\n{rows}", self.premises, 2 * self.choices.len()),
        )
    }
}

/// It proves `bound`, or without one that there is no solution.
pub fn write(program: &Program, tree: &Tree, bound: Option<i128>) -> String {
    let lemmas = used_lemmas(tree);
    let choices = used_choices(program, tree, &lemmas);
    let mut variables = vec![None; program.costs.len()];
    for (variable, &choice) in choices.iter().enumerate() {
        variables[choice as usize] = Some(variable);
    }
    let mut writer = Writer {
        program,
        tree,
        bound: None,
        choices,
        variables,
        indices: FxHashMap::default(),
        premises: 0,
        derived: Vec::new(),
        fixings: Fixings::default(),
        assumptions: FxHashMap::default(),
    };
    let (witnesses, premises) = writer.write_premises(&lemmas);
    for lemma in lemmas {
        if let Reason::Rounding { of, multiplier } = &lemma.reason {
            let index = writer.derive_rounding(lemma, of, *multiplier);
            writer.indices.insert(Rc::as_ptr(lemma), index);
        }
    }

    let costs = writer.terms((0..).zip(program.costs.iter().copied()));
    let objective = pairs(&costs.iter().map(|&(it, cost)| (it, program.grid.exact(cost.into()))).collect::<Vec<_>>());
    let mut claim = String::from("infeas");
    if let Some(bound) = bound {
        let cheaper = writer.derive(&format!("L {} {}", bound - 1, pairs(&costs)), "asm", []);
        writer.bound = Some((bound, cheaper));
        let absurd = writer.derive_node(0);
        let stated = format!("G {bound} {}", pairs(&costs));
        let no_cheaper = writer.derive(&stated, "asm", []);
        let in_units = writer.derive_by_branches(&stated, [[absurd, cheaper], [no_cheaper; 2]]);
        let bound = program.grid.exact(bound);
        writer.derive_by_sum(&format!("G {bound} {objective}"), "lin", &[(in_units, program.grid.exact(1))]);
        claim = format!("range {bound} inf");
    } else {
        writer.derive_node(0);
    }

    let count = writer.choices.len();
    let mut text = format!("{witnesses}VER 1.0\nVAR {count}\n");
    push_words(&mut text, writer.choices.iter().map(|choice| format!("x{choice}")));
    text += &format!("\nINT {count}\n");
    push_words(&mut text, 0..count);
    text += &format!("\nOBJ min\n{objective}\n{premises}RTP {claim}\nSOL 0\nDER {}\n", writer.derived.len());
    for Derived { text: line, last_use } in writer.derived {
        text += &format!("{line} {}\n", last_use.map_or(-1, |index| index as i64));
    }
    text
}
