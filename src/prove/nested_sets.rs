//! The algorithm of Chu, Liu and Edmonds in integers, for its prices. It takes O(n²) for a forest of n members.
//!
//! A set is priced at its cheapest feed, less what the sets inside it charge that feed. The search then follows that feed back.
//! If it comes to a set that it has passed, the circle becomes one set. If it comes to a holder, all that it has passed is done.

use super::{CHEAPER_POINT, Derivation, Halt, in_time};
use crate::algo::deadline::Deadline;
use crate::certificate::grid::{Grid, MOST_UNITS, Units};
use crate::certificate::model::{Forest, Forests};

const NO_FEED: Units = Units::MAX;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Waiting,
    /// In the set at this place of the trail.
    OnTrail(usize),
    Done,
}

#[derive(Clone, Copy, Default)]
struct Set {
    price: Units,
    parent: Option<usize>,
}

/// A set on the trail.
struct Stop {
    set: usize,
    receivers: Vec<usize>,
    /// By member: what is left of the cost of its cheapest feed into the set.
    slacks: Vec<Units>,
}

impl Stop {
    /// Charges each feed from outside the least slack of any. Returns that, and a sender that has none left.
    fn charge(&mut self) -> Option<(Units, usize)> {
        for &inside in &self.receivers {
            self.slacks[inside] = NO_FEED;
        }
        // Holders come last, and a tie goes to them.
        let (sender, &price) = self.slacks.iter().enumerate().rev().min_by_key(|&(_, &slack)| slack)?;
        for slack in self.slacks.iter_mut().filter(|slack| **slack != NO_FEED) {
            *slack -= price;
        }
        (price != NO_FEED).then_some((price, sender))
    }
}

fn priced_sets(forests: &Forests, forest: &Forest, grid: Grid, deadline: Deadline) -> Result<Vec<Set>, Halt> {
    let mut sets = vec![Set::default(); forest.receivers];
    let mut states = vec![State::Done; forest.members.len()];
    states[..forest.receivers].fill(State::Waiting);
    let mut trail = Vec::<Stop>::new();
    for start in 0..forest.receivers {
        let mut next = Some(start);
        loop {
            match next.map(|member| (member, states[member])) {
                Some((receiver, State::Waiting)) => {
                    in_time(deadline)?;
                    let mut slacks = vec![NO_FEED; forest.members.len()];
                    for (sender, cost) in forests.feeds_into(forest, receiver) {
                        slacks[sender] = grid.floor(cost);
                    }
                    states[receiver] = State::OnTrail(trail.len());
                    trail.push(Stop { set: receiver, receivers: vec![receiver], slacks });
                }
                Some((_, State::OnTrail(place))) => {
                    let mut circle =
                        Stop { set: sets.len(), receivers: Vec::new(), slacks: vec![NO_FEED; states.len()] };
                    sets.push(Set::default());
                    for stop in trail.drain(place..) {
                        sets[stop.set].parent = Some(circle.set);
                        circle.receivers.extend(stop.receivers);
                        for (least, slack) in circle.slacks.iter_mut().zip(stop.slacks) {
                            *least = slack.min(*least);
                        }
                    }
                    for &receiver in &circle.receivers {
                        states[receiver] = State::OnTrail(place);
                    }
                    trail.push(circle);
                }
                Some((_, State::Done)) | None => break,
            }
            let stop = trail.last_mut().expect("a set was just added");
            let charged = stop.charge();
            // Any price holds for a set that nothing can feed.
            sets[stop.set].price = charged.map_or(MOST_UNITS, |(price, _)| price);
            next = charged.map(|(_, sender)| sender);
        }
        for receiver in trail.drain(..).flat_map(|stop| stop.receivers) {
            states[receiver] = State::Done;
        }
    }
    Ok(sets)
}

pub fn derive(forests: &Forests, grid: Grid, deadline: Deadline) -> Result<Derivation, Halt> {
    let mut text = String::new();
    let mut bound = 0;
    for forest in &forests.list {
        let sets = priced_sets(forests, forest, grid, deadline)?;
        text += &format!("% forest {}\n", sets.len());
        for Set { price, parent } in &sets {
            bound += i128::from(*price);
            text += &format!("% {price} {}\n", parent.unwrap_or(sets.len()));
        }
    }
    Ok(Derivation { bound, text, obstacle: CHEAPER_POINT })
}
