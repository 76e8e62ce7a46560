//! Exact sets of tuples.
//!
//! A region is a reduced decision diagram: a fork cuts one attribute's line into runs, and each run leads to a
//! region over later attributes. Equal sets have equal ids, and a conjunction of one-attribute conditions is a chain.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::ids::{AttributeId, RegionId};
use super::statement::Condition;
use super::stream::{Domain, Position, Stream};

pub const EMPTY: RegionId = RegionId(0);
pub const FULL: RegionId = RegionId(1);

/// The most runs that the regions of one stream may hold, and the most pairs of forks that one operation may visit.
const RUN_LIMIT: usize = 20_000_000;
/// The most pairs of forks that one AND, OR or NOT of a condition may visit, so that one that explodes is refused at once.
const STEP_LIMIT: usize = 400_000;
/// While conditions are read, the regions may hold so many runs, and some more for each condition. A few that explode
/// together are then refused early.
const READ_RUN_LIMIT: usize = 4_000_000;
const RUNS_PER_CONDITION: usize = 100;
/// The room that a fork takes beside its runs, counted in runs.
const RUNS_PER_FORK: usize = 3;

#[derive(Debug, thiserror::Error)]
#[error(
    "the conditions on one stream need more intervals to be held exactly than the limit of {READ_RUN_LIMIT} and \
     {RUNS_PER_CONDITION} for each condition, up to {RUN_LIMIT}, or more than {STEP_LIMIT} steps for one AND, OR or NOT; \
     simplify them"
)]
pub struct TooIntricate;

/// Where a run starts, and what it leads to. It ends where the next starts.
pub type Run = (Position, RegionId);

#[derive(Clone, Debug)]
struct Fork {
    attribute: AttributeId,
    runs: Arc<[Run]>,
}

/// Past every attribute: where `EMPTY` and `FULL` fork.
const NO_ATTRIBUTE: AttributeId = AttributeId(u32::MAX);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    And,
    Or,
    Without,
}

type Memo<T> = FxHashMap<(RegionId, RegionId), T>;

/// The regions of one stream.
#[derive(Clone, Debug)]
pub struct Regions {
    domains: Vec<Domain>,
    forks: Vec<Fork>,
    shares: Vec<f64>,
    /// By attribute.
    ids: Vec<FxHashMap<Arc<[Run]>, RegionId>>,
    run_count: usize,
    /// Whether a condition is being turned into a region.
    is_reading: bool,
    /// How many have been, and the runs that they have added.
    conditions_read: usize,
    runs_read: usize,
}

/// Walks two lists of runs together, giving each stretch `(start, end, a, b)` on which both are constant.
fn overlay<'a>(
    mut a: &'a [Run],
    mut b: &'a [Run],
    line_end: Position,
) -> impl Iterator<Item = (Position, Position, RegionId, RegionId)> + 'a {
    let (mut start, _) = a[0];
    std::iter::from_fn(move || {
        if start >= line_end {
            return None;
        }
        let end_of = |runs: &[Run]| runs.get(1).map_or(line_end, |&(next_start, _)| next_start);
        let end = end_of(a).min(end_of(b));
        let ((_, rest_a), (_, rest_b)) = (a[0], b[0]);
        let stretch = (start, end, rest_a, rest_b);
        // Each list moves on if its run ends here.
        a = &a[usize::from(end_of(a) == end)..];
        b = &b[usize::from(end_of(b) == end)..];
        start = end;
        Some(stretch)
    })
}

impl Regions {
    pub fn new(stream: &Stream) -> Self {
        // No condition names an attribute without a type, so any domain serves for it.
        let domain = |domain: &Option<Domain>| domain.clone().unwrap_or(Domain::Int { min: 0, max: 0 });
        Self::over(stream.attributes.iter().map(|attribute| domain(&attribute.domain)).collect())
    }

    pub fn over(domains: Vec<Domain>) -> Self {
        Self {
            ids: vec![FxHashMap::default(); domains.len()],
            domains,
            forks: vec![Fork { attribute: NO_ATTRIBUTE, runs: Arc::new([]) }; 2],
            shares: vec![0.0, 1.0],
            run_count: 0,
            is_reading: false,
            conditions_read: 0,
            runs_read: 0,
        }
    }

    pub fn domain(&self, attribute: AttributeId) -> &Domain {
        &self.domains[attribute]
    }

    /// The share of the stream's tuples that lie in `region`. It can be zero for a region that is not empty.
    pub fn share(&self, region: RegionId) -> f64 {
        self.shares[region]
    }

    /// The first attribute that `region` depends on, and its runs.
    pub fn fork(&self, region: RegionId) -> Option<(AttributeId, &[Run])> {
        let fork = &self.forks[region];
        (fork.attribute != NO_ATTRIBUTE).then_some((fork.attribute, &fork.runs[..]))
    }

    /// Each run of the first fork of `region`, as its start, its end and what it leads to.
    pub fn stretches(&self, region: RegionId) -> impl Iterator<Item = (Position, Position, RegionId)> {
        let runs = self
            .fork(region)
            .into_iter()
            .flat_map(|(attribute, runs)| overlay(runs, runs, self.domains[attribute].span().1));
        runs.map(|(start, end, rest, _)| (start, end, rest))
    }

    /// The attributes that `region` depends on, ascending.
    pub fn attributes(&self, region: RegionId) -> Vec<AttributeId> {
        let mut open = vec![region];
        let mut seen = FxHashSet::default();
        let mut found = std::collections::BTreeSet::new();
        while let Some(region) = open.pop() {
            if let Some((attribute, runs)) = self.fork(region) {
                found.insert(attribute);
                for &(_, rest) in runs {
                    if seen.insert(rest) {
                        open.push(rest);
                    }
                }
            }
        }
        found.into_iter().collect()
    }

    /// The attributes that some region depends on, the one with most forks first.
    pub fn attributes_by_use(&self) -> Vec<AttributeId> {
        let mut forks = vec![0usize; self.domains.len()];
        for fork in self.forks.iter().filter(|fork| fork.attribute != NO_ATTRIBUTE) {
            forks[fork.attribute] += 1;
        }
        let mut used: Vec<_> = (0..forks.len()).filter(|&at| forks[at] > 0).map(AttributeId::new).collect();
        used.sort_by_key(|&attribute| std::cmp::Reverse(forks[attribute]));
        used
    }

    /// By region: where the values that its tuples have in `attribute` start and end. For `EMPTY`, the start is last.
    pub fn extents(&self, attribute: AttributeId) -> Vec<(Position, Position)> {
        let mut extents = Vec::new();
        self.add_extents(attribute, &mut extents);
        extents
    }

    /// The same, for the regions that `extents` lacks.
    pub fn add_extents(&self, attribute: AttributeId, extents: &mut Vec<(Position, Position)>) {
        let (line_start, line_end) = self.domains[attribute].span();
        if extents.is_empty() {
            extents.push((line_end, line_start));
        }
        // A fork is made after those that it leads to.
        for (region, fork) in self.forks.iter().enumerate().skip(extents.len()) {
            let parts = self.stretches(RegionId::new(region)).filter(|&(_, _, rest)| rest != EMPTY);
            let ends =
                parts.map(|(start, end, rest)| if fork.attribute == attribute { (start, end) } else { extents[rest] });
            let hull = ends.reduce(|(start_a, end_a), (start_b, end_b)| (start_a.min(start_b), end_a.max(end_b)));
            extents.push(hull.unwrap_or((line_start, line_end)));
        }
    }

    /// Calls `visit` with the runs of both regions on the first attribute that either depends on.
    fn aligned<T>(
        &self,
        a: RegionId,
        b: RegionId,
        visit: impl FnOnce(AttributeId, &[Run], &[Run], Position) -> T,
    ) -> T {
        let attribute = self.forks[a].attribute.min(self.forks[b].attribute);
        let (start, end) = self.domains[attribute].span();
        let whole_a = [(start, a)];
        let whole_b = [(start, b)];
        let runs_a = if self.forks[a].attribute == attribute { &self.forks[a].runs[..] } else { &whole_a };
        let runs_b = if self.forks[b].attribute == attribute { &self.forks[b].runs[..] } else { &whole_b };
        visit(attribute, runs_a, runs_b, end)
    }

    /// The region with these runs, which start where the line of `attribute` does and lead to regions over later ones.
    pub fn of_runs(&mut self, attribute: AttributeId, mut runs: Vec<Run>) -> Result<RegionId, TooIntricate> {
        runs.dedup_by_key(|&mut (_, rest)| rest);
        if let [(_, only)] = runs[..] {
            return Ok(only);
        }
        if let Some(&known) = self.ids[attribute].get(&runs[..]) {
            return Ok(known);
        }
        let fork = Fork { attribute, runs: runs.into() };
        self.run_count += fork.runs.len() + RUNS_PER_FORK;
        if self.is_reading {
            self.runs_read += fork.runs.len() + RUNS_PER_FORK;
        }
        if self.run_count > RUN_LIMIT || self.runs_read > READ_RUN_LIMIT + RUNS_PER_CONDITION * self.conditions_read {
            return Err(TooIntricate);
        }
        let domain = &self.domains[attribute];
        let (_, line_end) = domain.span();
        let stretches = overlay(&fork.runs, &fork.runs, line_end).filter(|&(_, _, rest, _)| rest != EMPTY);
        let share = stretches.map(|(start, end, rest, _)| domain.share(start, end) * self.shares[rest]).sum();
        let id = RegionId::new(self.forks.len());
        self.shares.push(share);
        self.ids[attribute].insert(fork.runs.clone(), id);
        self.forks.push(fork);
        Ok(id)
    }

    #[inline]
    fn apply(
        &mut self,
        op: Operation,
        a: RegionId,
        b: RegionId,
        memo: &mut Memo<RegionId>,
    ) -> Result<RegionId, TooIntricate> {
        match (op, a, b) {
            (Operation::And, EMPTY, _) | (Operation::And, _, EMPTY) => Ok(EMPTY),
            (Operation::Or, FULL, _) | (Operation::Or, _, FULL) => Ok(FULL),
            (Operation::Without, EMPTY, _) | (Operation::Without, _, FULL) => Ok(EMPTY),
            (Operation::And, FULL, other) | (Operation::And, other, FULL) => Ok(other),
            (Operation::Or, EMPTY, other) | (Operation::Or | Operation::Without, other, EMPTY) => Ok(other),
            _ if a == b => Ok(if op == Operation::Without { EMPTY } else { a }),
            _ => self.apply_to_runs(op, a, b, memo),
        }
    }

    fn apply_to_runs(
        &mut self,
        op: Operation,
        a: RegionId,
        b: RegionId,
        memo: &mut Memo<RegionId>,
    ) -> Result<RegionId, TooIntricate> {
        if let Some(&known) = memo.get(&(a, b)) {
            return Ok(known);
        }
        let limit = if self.is_reading { STEP_LIMIT } else { RUN_LIMIT };
        if memo.len() > limit {
            return Err(TooIntricate);
        }
        let attribute = self.forks[a].attribute.min(self.forks[b].attribute);
        let (line_start, line_end) = self.domains[attribute].span();
        let own =
            [a, b].map(|region| (self.forks[region].attribute == attribute).then(|| self.forks[region].runs.clone()));
        let whole = [a, b].map(|region| [(line_start, region)]);
        let [runs_a, runs_b] = [0, 1].map(|side| own[side].as_deref().unwrap_or(&whole[side]));
        let mut runs = Vec::with_capacity(runs_a.len() + runs_b.len());
        for (start, _, a, b) in overlay(runs_a, runs_b, line_end) {
            let rest = self.apply(op, a, b, memo)?;
            if runs.last().is_none_or(|&(_, last_rest)| last_rest != rest) {
                runs.push((start, rest));
            }
        }
        // An operation often leaves one side as it was, and comparing is quicker than looking up.
        let region = if runs_a == runs {
            a
        } else if runs_b == runs {
            b
        } else {
            self.of_runs(attribute, runs)?
        };
        memo.insert((a, b), region);
        Ok(region)
    }

    pub fn both(&mut self, a: RegionId, b: RegionId) -> Result<RegionId, TooIntricate> {
        self.apply(Operation::And, a, b, &mut Memo::default())
    }

    pub fn union(&mut self, parts: &[RegionId]) -> Result<RegionId, TooIntricate> {
        match parts {
            [] => return Ok(EMPTY),
            [only] => return Ok(*only),
            _ => {}
        }
        let (left, right) = parts.split_at(parts.len() / 2);
        let (left, right) = (self.union(left)?, self.union(right)?);
        self.apply(Operation::Or, left, right, &mut Memo::default())
    }

    /// `region` as a tree, or `None` once that has more than `budget` runs.
    pub fn condition(&self, region: RegionId, budget: &mut usize) -> Option<Condition> {
        let Some((attribute, runs)) = self.fork(region) else {
            return Some(if region == FULL { Condition::All(Vec::new()) } else { Condition::Any(Vec::new()) });
        };
        *budget = budget.checked_sub(runs.len())?;
        let part = |(start, end, rest)| {
            Some(Condition::All(vec![Condition::Within(attribute, vec![(start, end)]), self.condition(rest, budget)?]))
        };
        self.stretches(region)
            .filter(|&(_, _, rest)| rest != EMPTY)
            .map(part)
            .collect::<Option<_>>()
            .map(Condition::Any)
    }

    pub fn without(&mut self, a: RegionId, b: RegionId) -> Result<RegionId, TooIntricate> {
        self.apply(Operation::Without, a, b, &mut Memo::default())
    }

    /// Combines in pairs, so that a long list does not rebuild a growing region for each item.
    fn fold(&mut self, op: Operation, parts: &[Condition]) -> Result<RegionId, TooIntricate> {
        match parts {
            [] => Ok(if op == Operation::And { FULL } else { EMPTY }),
            [only] => self.of(only),
            _ => {
                let (left, right) = parts.split_at(parts.len() / 2);
                let (left, right) = (self.fold(op, left)?, self.fold(op, right)?);
                self.apply(op, left, right, &mut Memo::default())
            }
        }
    }

    /// The union of `parts` in one pass, if they have the form that [`Self::condition`] writes.
    fn of_stretches(&mut self, parts: &[Condition]) -> Result<Option<RegionId>, TooIntricate> {
        fn stretch(part: &Condition) -> Option<(AttributeId, (Position, Position), &Condition)> {
            let Condition::All(both) = part else { return None };
            let [Condition::Within(attribute, spans), rest] = &both[..] else { return None };
            (spans.len() == 1).then(|| (*attribute, spans[0], rest))
        }
        let Some((attribute, ..)) = parts.first().and_then(stretch) else { return Ok(None) };
        let (line_start, line_end) = self.domains[attribute].span();
        let mut reached = line_start;
        for part in parts {
            let Some((own, (start, end), _)) = stretch(part) else { return Ok(None) };
            let is_next = own == attribute && reached <= start && start < end && end <= line_end;
            if !is_next {
                return Ok(None);
            }
            reached = end;
        }
        let mut runs = Vec::new();
        let mut reached = line_start;
        let mut rests = Vec::new();
        for (_, (start, end), rest) in parts.iter().filter_map(stretch) {
            let rest = self.of(rest)?;
            let is_later = self.forks[rest].attribute > attribute;
            if !is_later {
                let span = self.of(&Condition::Within(attribute, vec![(start, end)]))?;
                rests.push(self.both(span, rest)?);
            }
            if start > reached {
                runs.push((reached, EMPTY));
            }
            runs.push((start, if is_later { rest } else { EMPTY }));
            reached = end;
        }
        if reached < line_end {
            runs.push((reached, EMPTY));
        }
        rests.push(self.of_runs(attribute, runs)?);
        self.union(&rests).map(Some)
    }

    pub fn of_all(&mut self, conditions: &[Condition]) -> Result<RegionId, TooIntricate> {
        self.reading(|regions| regions.fold(Operation::And, conditions))
    }

    fn reading<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let was_reading = std::mem::replace(&mut self.is_reading, true);
        self.conditions_read += usize::from(!was_reading);
        let region = read(self);
        self.is_reading = was_reading;
        region
    }

    pub fn of(&mut self, condition: &Condition) -> Result<RegionId, TooIntricate> {
        self.reading(|regions| regions.build(condition))
    }

    fn build(&mut self, condition: &Condition) -> Result<RegionId, TooIntricate> {
        match condition {
            Condition::All(parts) => self.fold(Operation::And, parts),
            Condition::Any(parts) => match self.of_stretches(parts)? {
                Some(region) => Ok(region),
                None => self.fold(Operation::Or, parts),
            },
            Condition::Not(inner) => self.of(inner).and_then(|inner| self.without(FULL, inner)),
            Condition::Within(attribute, spans) => self.of_spans(*attribute, spans),
        }
    }

    /// The spans may overlap, and pass the ends of the line.
    fn of_spans(&mut self, attribute: AttributeId, spans: &[(Position, Position)]) -> Result<RegionId, TooIntricate> {
        let (line_start, line_end) = self.domains[attribute].span();
        let mut spans: Vec<_> = spans.iter().map(|&(start, end)| (start.max(line_start), end.min(line_end))).collect();
        spans.retain(|(start, end)| start < end);
        spans.sort_unstable();
        let mut runs = Vec::new();
        let mut reached = line_start;
        for (start, end) in spans {
            if start > reached {
                runs.push((reached, EMPTY));
            }
            runs.push((start, FULL));
            reached = reached.max(end);
        }
        if reached < line_end {
            runs.push((reached, EMPTY));
        }
        self.of_runs(attribute, runs)
    }

    /// Whether every tuple of `inner` lies in `outer`.
    pub fn contains(&self, outer: RegionId, inner: RegionId) -> bool {
        self.contains_below(outer, inner, 0, &mut FxHashSet::default())
    }

    fn contains_below(
        &self,
        outer: RegionId,
        inner: RegionId,
        depth: usize,
        seen: &mut FxHashSet<(RegionId, RegionId)>,
    ) -> bool {
        // Remembering pairs keeps deep diagrams polynomial, and only slows shallow ones.
        const SHALLOW: usize = 3;
        if outer == inner || outer == FULL || inner == EMPTY {
            return true;
        }
        if outer == EMPTY || inner == FULL {
            return false;
        }
        // A pair that was seen has passed, or the search would have ended.
        if depth >= SHALLOW && !seen.insert((outer, inner)) {
            return true;
        }
        self.aligned(outer, inner, |_, outer, inner, end| {
            overlay(outer, inner, end).all(|(_, _, outer, inner)| self.contains_below(outer, inner, depth + 1, seen))
        })
    }

    /// The share of tuples in both regions, or `None` if no tuple is.
    pub fn overlap(&self, a: RegionId, b: RegionId) -> Option<f64> {
        self.overlap_below(a, b, &mut Memo::default())
    }

    fn overlap_below(&self, a: RegionId, b: RegionId, memo: &mut Memo<Option<f64>>) -> Option<f64> {
        match (a, b) {
            (EMPTY, _) | (_, EMPTY) => return None,
            (FULL, other) | (other, FULL) => return Some(self.shares[other]),
            _ if a == b => return Some(self.shares[a]),
            _ => {}
        }
        if let Some(&known) = memo.get(&(a, b)) {
            return known;
        }
        let share = self.aligned(a, b, |attribute, a, b, end| {
            let part =
                |(start, end, a, b)| Some(self.overlap_below(a, b, memo)? * self.domains[attribute].share(start, end));
            overlay(a, b, end).filter_map(part).reduce(|sum, part| sum + part)
        });
        memo.insert((a, b), share);
        share
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::algo::random::Random;
    use crate::model::ids::NodeId;
    use crate::model::stream::{Attribute, real_position};

    /// A stream whose tuples fall into few enough classes to list: `grid` has one tuple of each, with its share.
    pub fn stream() -> Stream {
        let text = Domain::Text { values: ["x", "y", "z"].map(String::from).to_vec(), shares: vec![0.75, 0.25, 0.0] };
        let bit = Domain::Int { min: 0, max: 1 };
        let domains = [Domain::Int { min: -1, max: 2 }, Domain::Real { min: -1.0, max: 1.0 }, text, bit.clone(), bit];
        let attributes = domains.map(|domain| Attribute::new("", 1.0, Some(domain)));
        Stream::new("", NodeId(0), 1.0, attributes.into())
    }

    pub fn grid() -> Vec<(Vec<Position>, f64)> {
        let reals = [(-1.0, 0.0), (-0.5, 0.5), (0.0, 0.0), (0.5, 0.5), (1.0, 0.0)];
        let axes = [
            (-1..=2).map(|value| (value, 0.25)).collect(),
            reals.map(|(value, share)| (real_position(value), share)).to_vec(),
            vec![(0, 0.75), (1, 0.25), (2, 0.0)],
            vec![(0, 0.5), (1, 0.5)],
            vec![(0, 0.5), (1, 0.5)],
        ];
        axes.iter().fold(vec![(Vec::new(), 1.0)], |tuples, axis: &Vec<(Position, f64)>| {
            let extend = |(tuple, share): &(Vec<Position>, f64)| {
                axis.iter().map(|(value, part)| ([&tuple[..], &[*value]].concat(), share * part)).collect::<Vec<_>>()
            };
            tuples.iter().flat_map(extend).collect()
        })
    }

    pub fn random_condition(random: &mut Random, depth: usize) -> Condition {
        let parts =
            |random: &mut Random| (0..random.between(1, 3)).map(|_| random_condition(random, depth - 1)).collect();
        match if depth == 0 { 3 } else { random.below(4) } {
            0 => Condition::All(parts(random)),
            1 => Condition::Any(parts(random)),
            2 => Condition::Not(Box::new(random_condition(random, depth - 1))),
            _ => {
                let attribute = random.below(5);
                let cut = |random: &mut Random| match attribute {
                    1 => real_position(random.below(5) as f64 - 2.0) + random.below(2) as Position,
                    _ => random.below(6) as Position - 2,
                };
                let spans = (0..random.between(1, 3)).map(|_| (cut(random), cut(random))).collect();
                Condition::Within(AttributeId::new(attribute), spans)
            }
        }
    }

    #[test]
    fn set_operations_match_testing_every_tuple() {
        let mut regions = Regions::new(&stream());
        let grid = grid();
        let mut random = Random::new(1);
        let mut shareless = 0;
        for _ in 0..3000 {
            let a = random_condition(&mut random, 4);
            let b = random_condition(&mut random, 4);
            let share = |keep: fn(bool, bool) -> bool| {
                let kept = grid.iter().filter(|(tuple, _)| keep(a.holds(tuple), b.holds(tuple)));
                kept.map(|tuple| tuple.1).reduce(|sum, share| sum + share)
            };
            let region_a = regions.of(&a).unwrap();
            let region_b = regions.of(&b).unwrap();
            assert_eq!(regions.share(region_a), share(|a, _| a).unwrap_or(0.0));
            assert_eq!(regions.overlap(region_a, region_b), share(|a, b| a && b));
            assert_eq!(regions.contains(region_a, region_b), share(|a, b| b && !a).is_none());
            assert_eq!(region_a == region_b, share(|a, b| a != b).is_none());
            let written = regions.condition(region_a, &mut { usize::MAX }).unwrap();
            assert_eq!(regions.of(&written).unwrap(), region_a);
            let span = |start, end| Condition::Within(AttributeId(0), vec![(start, end)]);
            let halves = [Condition::All(vec![span(-1, 0), a.clone()]), Condition::All(vec![span(1, 3), b.clone()])];
            let [left, right] = [0, 1].map(|side| regions.of(&halves[side]).unwrap());
            assert_eq!(regions.of(&Condition::Any(halves.into())).unwrap(), regions.union(&[left, right]).unwrap());
            let rest = regions.without(region_a, region_b).unwrap();
            assert_eq!((rest != EMPTY).then(|| regions.share(rest)), share(|a, b| a && !b));
            shareless += usize::from(rest != EMPTY && regions.share(rest) == 0.0);
        }
        assert!(shareless > 0);
    }

    #[test]
    fn extents_match_testing_every_tuple() {
        let mut regions = Regions::new(&stream());
        let grid = grid();
        let mut random = Random::new(3);
        let conditions: Vec<_> = (0..300).map(|_| random_condition(&mut random, 3)).collect();
        let list: Vec<_> = conditions.iter().map(|condition| regions.of(condition).unwrap()).collect();
        for attribute in [0, 2, 4] {
            let extents = regions.extents(AttributeId::new(attribute));
            for (condition, &region) in conditions.iter().zip(&list).filter(|pair| *pair.1 != EMPTY) {
                let values = grid.iter().filter(|tuple| condition.holds(&tuple.0)).map(|tuple| tuple.0[attribute]);
                assert_eq!(extents[region], (values.clone().min().unwrap(), values.max().unwrap() + 1));
            }
        }
    }
}
