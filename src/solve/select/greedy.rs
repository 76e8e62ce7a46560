//! `greedy`: covers each query by greedy set cover from the sources, the views and the queries served so far, and
//! serves next the one that has least to gain by waiting. It is Prim's rule with covers for edges.
//!
//! A heuristic, with one set cover for each pair of queries that overlap.

use super::board::Board;
use super::pieces::{self, Group};
use crate::algo::cover::Cover;
use crate::algo::deadline::Deadline;
use crate::model::instance::Instance;
use crate::solve::{Attempt, Context, Outcome};

pub fn solve(instance: &Instance, context: &Context) -> Attempt {
    Ok(Outcome::Feasible(Board::new(&pieces::groups(instance, context)?, context).plan()))
}

pub fn covers(group: &Group, deadline: Deadline) -> Vec<Cover> {
    let mut covers: Vec<_> = group.needs.iter().map(|need| need.greedy(|_| false)).collect();
    // What a query loses by going now, and not after all the others, decides who goes.
    let at_best: Vec<_> = group.needs.iter().map(|need| need.greedy(|_| true).cost).collect();
    let customers = group.customers();
    let mut served = vec![false; covers.len()];
    while !deadline.passed() {
        let regret = |query: usize| covers[query].cost - at_best[query];
        let Some(next) =
            (0..covers.len()).filter(|&query| !served[query]).min_by(|&a, &b| regret(a).total_cmp(&regret(b)))
        else {
            break;
        };
        served[next] = true;
        for &(customer, column) in customers[next].iter().filter(|customer| !served[customer.0 as usize]) {
            let (need, cover) = (&group.needs[customer as usize], &mut covers[customer as usize]);
            if need.problem.costs[column as usize] < cover.cost {
                let other = need.greedy(|feeder| served[feeder as usize]);
                if other.cost < cover.cost {
                    *cover = other;
                }
            }
        }
    }
    covers
}
