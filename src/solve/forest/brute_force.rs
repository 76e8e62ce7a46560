//! `brute-force` for the forest problems: every choice of senders that forms no cycle. Exact, in O(nⁿ).

use super::choices::{Choice, Form, System, body, systems};
use crate::model::units::Cost;
use crate::problem::Instance;
use crate::solve::budget::{Budget, too_few_changes};
use crate::solve::replanning::{Served, share_changes};
use crate::solve::{Attempt, BRUTE_FORCE_LIMIT, Context, Outcome, Stop};

const STEPS_PER_LOOK_AT_CLOCK: u64 = 1 << 14;

pub fn solve(instance: &Instance, context: &Context) -> Attempt {
    let systems = systems(instance, context, Form::Plain)?;
    let plans = systems.iter().map(|system| system.choices.iter().map(|choices| choices.len() as f64).product::<f64>());
    Stop::if_above(plans.sum(), BRUTE_FORCE_LIMIT, "choices of senders")?;
    if let Some(budget) = context.budget {
        return within_budget(instance, &systems, budget, context);
    }
    let mut best: Vec<_> = systems.iter().map(System::direct_picks).collect();
    let mut proved = Cost(0.0);
    for (index, system) in systems.iter().enumerate() {
        let mut listing = Listing {
            system,
            context,
            picks: Vec::new(),
            least: system.cost(&best[index]),
            best: &mut best[index],
            steps: 0,
        };
        if let Err(stop) = listing.extend(Cost(0.0), usize::MAX) {
            context.offer(context.plan(body(instance, context.problem, &systems, &best)?));
            context.raise_bound(proved.0);
            return Err(stop);
        }
        proved += listing.least;
    }
    Ok(Outcome::Optimal { plan: context.plan(body(instance, context.problem, &systems, &best)?), cost: proved.0 })
}

fn within_budget(instance: &Instance, systems: &[System], budget: Budget, context: &Context) -> Attempt {
    let kept_needs: Vec<_> = systems.iter().map(System::kept_needs).collect();
    let served = share_changes(&kept_needs, budget.changes, |system, changes| {
        let mut best = Vec::new();
        let least = Cost(f64::INFINITY);
        let mut listing =
            Listing { system: &systems[system], context, picks: Vec::new(), least, best: &mut best, steps: 0 };
        listing.extend(Cost(0.0), changes)?;
        let Cost(cost) = listing.least;
        Ok(cost.is_finite().then_some(Served { cost, way: best }))
    })?;
    let Some(Served { cost, way }) = served else { return Ok(too_few_changes()) };
    Ok(Outcome::Optimal { plan: context.plan(body(instance, context.problem, systems, &way)?), cost })
}

struct Listing<'a> {
    system: &'a System,
    context: &'a Context<'a>,
    /// For the first few receivers.
    picks: Vec<usize>,
    least: Cost,
    best: &'a mut Vec<usize>,
    steps: u64,
}

impl Listing<'_> {
    /// Tries every choice for the receivers without a pick. The picks so far have this `cost`, and leave so many
    /// `changes`.
    fn extend(&mut self, mut cost: Cost, changes: usize) -> Result<(), Stop> {
        let all = &self.system.choices;
        let before = self.picks.len();
        // A receiver without a choice needs no frame of its own.
        while let Some([only]) = all.get(self.picks.len()).map(Vec::as_slice)
            && !self.closes_cycle(self.picks.len(), only)
        {
            cost += only.cost;
            self.picks.push(0);
        }
        let receiver = self.picks.len();
        self.steps += 1;
        if self.steps.is_multiple_of(STEPS_PER_LOOK_AT_CLOCK) {
            self.context.in_time()?;
        }
        if let Some(choices) = all.get(receiver) {
            for (pick, choice) in choices.iter().enumerate() {
                if let Some(left) = changes.checked_sub(choice.is_change.into())
                    && !self.closes_cycle(receiver, choice)
                {
                    self.picks.push(pick);
                    self.extend(cost + choice.cost, left)?;
                    self.picks.pop();
                }
            }
        } else if cost < self.least {
            self.least = cost;
            self.best.clone_from(&self.picks);
        }
        self.picks.truncate(before);
        Ok(())
    }

    fn closes_cycle(&self, receiver: usize, choice: &Choice) -> bool {
        let sender_of = |&other: &usize| self.system.choices[other][*self.picks.get(other)?].via;
        std::iter::successors(choice.via, sender_of).any(|sender| sender == receiver)
    }
}
