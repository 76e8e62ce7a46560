//! Rows for composable selects. Take a set of queries, and one cell of each. The member that is served first gets its cell from
//! outside the set, so the pieces that could bring one add up to at least 1.

use rustc_hash::{FxHashMap, FxHashSet};

use super::dual::Lemma;
use super::master::is_cover;
use crate::algo::max_flow::FlowNetwork;
use crate::algo::sorted_set;
use crate::certificate::model::{Program, Vertex};
use crate::certificate::premises::Measure;

/// A row is wanted if its pieces add up to less than this.
const WORTH_ADDING: f64 = 1.0 - 1e-4;
/// A set is grown while its pieces add up to less than this, and up to so many members.
const WORTH_GROWING: f64 = 2.5;
const LARGEST_SET: usize = 40;
const LEAST_GAIN: f64 = 1e-6;
/// All queries together get so many rows for their bare cells in one round, and each at least two.
const BARE_CELLS: usize = 200;

/// What the LP gives one cell of a query.
struct Supply {
    cell: Vertex,
    from_holders: f64,
    /// By the place of the sender among the goals.
    from_queries: Vec<(usize, f64)>,
}

impl Supply {
    fn outside(&self, is_member: &[bool]) -> f64 {
        let outside = self.from_queries.iter().filter(|&&(sender, _)| !is_member[sender]);
        self.from_holders + outside.map(|&(_, value)| value).sum::<f64>()
    }

    fn is_within(&self, other: &Self) -> bool {
        self.from_holders <= other.from_holders && self.from_queries.iter().all(|own| other.from_queries.contains(own))
    }
}

#[derive(Clone)]
struct Cluster {
    /// By goal.
    is_member: Vec<bool>,
    /// Of the pieces that bring the members' weakest cells from outside.
    total: f64,
}

struct Support<'p> {
    program: &'p Program,
    /// By goal: the cells that holders do not cover alone, the least supplied first.
    supplies: Vec<Vec<Supply>>,
}

impl<'p> Support<'p> {
    fn new(program: &'p Program, values: &[f64]) -> Self {
        let places: FxHashMap<_, _> = program.goals.iter().map(|goal| goal.vertex).zip(0..).collect();
        let supply_of = |&cell: &Vertex| {
            let mut supply = Supply { cell, from_holders: 0.0, from_queries: Vec::new() };
            for arc in &program.arcs_into[cell as usize] {
                let value = arc.choice.map_or(1.0, |choice| values[choice as usize]);
                match arc.tails.first() {
                    Some(sender) if value > 0.0 => supply.from_queries.push((places[sender], value)),
                    _ => supply.from_holders += value,
                }
            }
            supply
        };
        let nobody = vec![false; program.goals.len()];
        let mut supplies = Vec::new();
        for goal in &program.goals {
            let cells =
                if is_cover(program, goal) { &program.arcs_into[goal.vertex as usize][0].tails[..] } else { &[] };
            let mut own: Vec<_> = cells.iter().map(supply_of).filter(|it| it.from_holders < WORTH_ADDING).collect();
            own.sort_by(|a, b| a.outside(&nobody).total_cmp(&b.outside(&nobody)));
            supplies.push(own);
        }
        Self { program, supplies }
    }

    fn row(&self, cells: &[(usize, Vertex)]) -> Option<Lemma> {
        let vertices = cells.iter().flat_map(|&(goal, cell)| [self.program.goals[goal].vertex, cell]);
        let (goal, _) = cells[0];
        Lemma::witnessed(self.program, Measure::Cost, goal, vertices.map(|vertex| (vertex, 1)).collect())
    }

    fn rows_of_bare_cells(&self) -> Vec<Lemma> {
        let nobody = vec![false; self.supplies.len()];
        let each = (BARE_CELLS / self.supplies.len()).max(2);
        let mut rows = Vec::new();
        for (goal, supplies) in self.supplies.iter().enumerate() {
            let bare = supplies.iter().take(each).filter(|supply| supply.outside(&nobody) < WORTH_ADDING);
            rows.extend(bare.filter_map(|supply| self.row(&[(goal, supply.cell)])));
        }
        rows
    }

    /// A cell that gets all that another does is never the least supplied.
    fn drop_implied_cells(&mut self) {
        for supplies in &mut self.supplies {
            for supply in std::mem::take(supplies) {
                if !supplies.iter().any(|kept| kept.is_within(&supply)) {
                    supplies.push(supply);
                }
            }
        }
    }

    /// The cell of `goal` that gets least from outside the set, and how much.
    fn weakest(&self, goal: usize, is_member: &[bool]) -> (&Supply, f64) {
        let cells = self.supplies[goal].iter().map(|supply| (supply, supply.outside(is_member)));
        cells.min_by(|a, b| a.1.total_cmp(&b.1)).expect("a member has a cell")
    }

    fn cluster(&self, is_member: Vec<bool>) -> Cluster {
        let members = (0..is_member.len()).filter(|&goal| is_member[goal]);
        let total = members.map(|goal| self.weakest(goal, &is_member).1).sum();
        Cluster { is_member, total }
    }

    /// Greedily from `seed`. Returns the set with the least total on the way.
    fn grow(&self, seed: usize) -> Cluster {
        let mut is_member = vec![false; self.supplies.len()];
        let mut members = Vec::new();
        let mut best = Cluster { is_member: Vec::new(), total: f64::INFINITY };
        let mut next = Some((seed, WORTH_GROWING));
        while let Some((joining, total)) =
            next.filter(|&(_, total)| total <= WORTH_GROWING && members.len() < LARGEST_SET)
        {
            members.push(joining);
            is_member[joining] = true;
            if total < best.total {
                best = Cluster { is_member: is_member.clone(), total };
            } else if best.total < WORTH_ADDING {
                break;
            }
            let senders = members.iter().flat_map(|&goal| &self.supplies[goal]).flat_map(|supply| &supply.from_queries);
            let mut candidates = sorted_set(senders.map(|&(sender, _)| sender));
            candidates.retain(|&sender| !is_member[sender] && !self.supplies[sender].is_empty());
            let total_with = |candidate: usize| {
                is_member[candidate] = true;
                let total: f64 = members.iter().chain([&candidate]).map(|&goal| self.weakest(goal, &is_member).1).sum();
                is_member[candidate] = false;
                (candidate, total)
            };
            next = candidates.into_iter().map(total_with).min_by(|a, b| a.1.total_cmp(&b.1));
        }
        best
    }

    /// Each query takes its weakest cell for the set `is_member`. For those cells, a least cut is the best set with `seed`.
    fn recut(&self, seed: usize, is_member: &[bool]) -> Option<Cluster> {
        let holders = self.supplies.len();
        let mut network = FlowNetwork::new(holders + 1);
        for goal in 0..holders {
            if self.supplies[goal].is_empty() {
                network.add(holders, goal, WORTH_GROWING);
                continue;
            }
            let (supply, _) = self.weakest(goal, is_member);
            network.add(holders, goal, supply.from_holders);
            for &(sender, value) in &supply.from_queries {
                network.add(sender, goal, value);
            }
        }
        let mut is_member = vec![false; holders];
        for goal in network.cut_below(holders, seed, WORTH_GROWING)? {
            is_member[goal] = true;
        }
        Some(self.cluster(is_member))
    }

    /// Chooses cells and sets in turn, for as long as that lowers the total. Returns a violated set with its cells.
    fn polish(&self, seed: usize, mut best: Cluster) -> Option<Vec<(usize, Vertex)>> {
        while let Some(better) = self.recut(seed, &best.is_member).filter(|next| next.total < best.total - LEAST_GAIN) {
            best = better;
        }
        let members = (0..best.is_member.len()).filter(|&goal| best.is_member[goal]);
        (best.total < WORTH_ADDING)
            .then(|| members.map(|goal| (goal, self.weakest(goal, &best.is_member).0.cell)).collect())
    }
}

pub fn separate(program: &Program, values: &[f64]) -> Vec<Lemma> {
    if !program.goals.iter().any(|goal| is_cover(program, goal)) {
        return Vec::new();
    }
    let mut support = Support::new(program, values);
    let mut rows = support.rows_of_bare_cells();
    if rows.len() >= program.goals.len() {
        return rows;
    }
    support.drop_implied_cells();
    let mut seen = FxHashSet::default();
    let seeds = (0..program.goals.len()).filter(|&goal| !support.supplies[goal].is_empty());
    let everyone = Cluster { is_member: vec![true; program.goals.len()], total: f64::INFINITY };
    // Growth finds the small sets, and shrinking from all queries the large ones.
    let of_seed = |seed: usize| [support.grow(seed), everyone.clone()].map(|start| support.polish(seed, start));
    let sets = seeds.flat_map(of_seed).flatten().filter(|cells| seen.insert(cells.clone()));
    rows.extend(sets.filter_map(|cells| support.row(&cells)));
    rows
}
