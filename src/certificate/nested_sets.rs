//! The dual of the arborescence: sets of receivers, any two nested or disjoint, each with a price.
//!
//! A plan feeds each set from outside it. So if no feed costs less than the prices of the sets that it enters, no plan costs
//! less than all prices together.

use super::grid::Grid;
use super::model::{Forest, Forests};
use super::reader::Reader;
use crate::error::InputError;

struct Set {
    price: i128,
    /// The next larger set, which comes later. One past the last stands for none.
    parent: usize,
}

/// The first sets are the receivers, each alone.
fn read_sets(reader: &mut Reader, receivers: usize) -> Result<Vec<Set>, InputError> {
    reader.expect("forest")?;
    let count = reader.number("one or two sets for each receiver", receivers..=2 * receivers)?;
    let mut sets = Vec::new();
    let mut has_member = vec![false; count + 1];
    for place in 0..count {
        let price = reader.units()?.into();
        let parent = reader.number("the place of a later set", receivers.max(place + 1)..=count)?;
        reader.require(place < receivers || has_member[place], format_args!("set {place} is empty"))?;
        has_member[parent] = true;
        sets.push(Set { price, parent });
    }
    Ok(sets)
}

/// Returns the bound on the cost of `forest`.
pub fn check(reader: &mut Reader, forests: &Forests, forest: &Forest, grid: Grid) -> Result<i128, InputError> {
    let sets = read_sets(reader, forest.receivers)?;
    let outside = sets.len();
    // By set: the prices of those that hold both it and the receiver.
    let mut shared = vec![0; outside + 1];
    let mut last_receiver_within = vec![usize::MAX; outside];
    for receiver in 0..forest.receivers {
        let mut set = receiver;
        while set != outside {
            last_receiver_within[set] = receiver;
            set = sets[set].parent;
        }
        for (place, &Set { price, parent }) in sets.iter().enumerate().rev() {
            shared[place] = shared[parent] + if last_receiver_within[place] == receiver { price } else { 0 };
        }
        for (sender, cost) in forests.feeds_into(forest, receiver) {
            let entered = shared[receiver] - if sender < forest.receivers { shared[sender] } else { 0 };
            let fault = format_args!("a feed of receiver {receiver} costs less than the sets that it enters");
            reader.require(i128::from(grid.floor(cost)) >= entered, fault)?;
        }
    }
    Ok(sets.iter().map(|set| set.price).sum())
}
