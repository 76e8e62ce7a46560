//! Cells: the largest sets of tuples that no region of a list tells apart.
//!
//! One attribute at a time, each class of tuples is cut where one of its regions changes, and classes that the
//! remaining attributes cannot tell apart are merged again. The grid of all cuts is never listed.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::ids::{AttributeId, RegionId};
use super::region::{EMPTY, Regions};
use crate::algo::deadline::Deadline;

/// The most (class, region) pairs held at once, which is about 1 GiB.
const ENTRY_LIMIT: usize = 100_000_000;

#[derive(Debug, thiserror::Error)]
#[error("the regions cut each other into too many cells (over {ENTRY_LIMIT} memberships)")]
pub struct TooManyCells;

#[derive(Clone, Debug, PartialEq)]
pub struct Cell {
    /// The places, in the list, of the regions that hold this cell.
    pub holders: Vec<u32>,
    pub share: f64,
}

/// For each region that may still hold a class of tuples, its place and what it asks of later attributes.
type Class = Vec<(u32, RegionId)>;

struct Refinement<'a> {
    regions: &'a Regions,
    /// Classes by the next attribute that cuts them.
    open: BTreeMap<AttributeId, FxHashMap<Class, f64>>,
    done: FxHashMap<Class, f64>,
    entries: usize,
}

impl Refinement<'_> {
    /// The first entry of `class` is the region within which cells are wanted.
    fn add(&mut self, class: &[(u32, RegionId)], share: f64) -> Result<(), TooManyCells> {
        if class[0].1 == EMPTY {
            return Ok(());
        }
        let class: Class = class.iter().copied().filter(|entry| entry.1 != EMPTY).collect();
        let next = class.iter().filter_map(|entry| self.regions.fork(entry.1)).map(|fork| fork.0).min();
        let classes = next.map_or(&mut self.done, |attribute| self.open.entry(attribute).or_default());
        let size = class.len() + 8;
        *classes.entry(class).or_insert_with(|| {
            self.entries += size;
            0.0
        }) += share;
        if self.entries > ENTRY_LIMIT { Err(TooManyCells) } else { Ok(()) }
    }

    fn cut(&mut self, attribute: AttributeId, mut class: Class, share: f64) -> Result<(), TooManyCells> {
        self.entries -= class.len() + 8;
        let mut changes = Vec::new();
        for (slot, entry) in class.iter().enumerate() {
            let runs = self.regions.fork(entry.1).filter(|fork| fork.0 == attribute).map_or(&[][..], |fork| fork.1);
            changes.extend(runs.iter().map(|&(start, rest)| (start, slot, rest)));
        }
        changes.sort_unstable();
        let domain = self.regions.domain(attribute);
        for (index, &(start, slot, rest)) in changes.iter().enumerate() {
            class[slot].1 = rest;
            let end = changes.get(index + 1).map_or(domain.span().1, |next| next.0);
            if end > start {
                self.add(&class, share * domain.share(start, end))?;
            }
        }
        Ok(())
    }
}

/// The cells into which `list` cuts the region `within`, in the order of their holders. It also gives up
/// at the deadline.
pub fn cells(
    regions: &Regions,
    within: RegionId,
    list: &[RegionId],
    deadline: Deadline,
) -> Result<Vec<Cell>, TooManyCells> {
    let mut refinement = Refinement { regions, open: BTreeMap::new(), done: FxHashMap::default(), entries: 0 };
    let everything: Class = std::iter::once((u32::MAX, within)).chain((0..).zip(list.iter().copied())).collect();
    refinement.add(&everything, 1.0)?;
    while let Some((attribute, classes)) = refinement.open.pop_first() {
        classes.into_iter().try_for_each(|(class, share)| {
            if deadline.passed() { Err(TooManyCells) } else { refinement.cut(attribute, class, share) }
        })?;
    }
    let cell = |(class, share): (Class, f64)| Cell { holders: class[1..].iter().map(|entry| entry.0).collect(), share };
    let mut cells: Vec<_> = refinement.done.into_iter().map(cell).collect();
    cells.sort_unstable_by(|a, b| a.holders.cmp(&b.holders));
    Ok(cells)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::algo::random::Random;
    use crate::model::ids::NodeId;
    use crate::model::region::FULL;
    use crate::model::region::tests::{grid, random_condition, stream};
    use crate::model::statement::Condition;
    use crate::model::stream::{Attribute, Domain, Stream};

    #[test]
    fn cells_match_grouping_every_tuple() {
        let (mut regions, mut random) = (Regions::new(&stream()), Random::new(2));
        for _ in 0..300 {
            let conditions: Vec<_> = (0..7).map(|_| random_condition(&mut random, 3)).collect();
            let mut naive = BTreeMap::<Vec<u32>, f64>::new();
            for (tuple, share) in grid().iter().filter(|(tuple, _)| conditions[6].holds(tuple)) {
                *naive.entry((0..6).filter(|&at| conditions[at as usize].holds(tuple)).collect()).or_default() += share;
            }
            let list: Vec<_> = conditions.iter().map(|condition| regions.of(condition).unwrap()).collect();
            let naive: Vec<_> = naive.into_iter().map(|(holders, share)| Cell { holders, share }).collect();
            assert_eq!(cells(&regions, list[6], &list[..6], Deadline::after(Duration::MAX)).unwrap(), naive);
        }
    }

    #[test]
    fn nested_boxes_in_thirty_dimensions_have_few_cells() {
        let attribute = || Attribute::new("", 1.0, Some(Domain::Int { min: 0, max: 99 }));
        let attributes = (0..30).map(|_| attribute()).collect();
        let mut regions = Regions::new(&Stream::new("", NodeId(0), 1.0, attributes));
        let cube = |inset| {
            (0..30).map(|at| Condition::Within(AttributeId(at), vec![(inset, 100 - inset)])).collect::<Vec<_>>()
        };
        let list: Vec<_> = (1..=20).map(|inset| regions.of_all(&cube(inset)).unwrap()).collect();
        assert_eq!(cells(&regions, FULL, &list, Deadline::after(Duration::MAX)).unwrap().len(), 21);
    }
}
