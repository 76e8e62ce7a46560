//! A query that is in no circle with others is one weighted set cover.

use super::incumbents::Component;
use crate::algo::cover::{Cover, Watcher};
use crate::solve::{Context, Stop};

struct Reporter<'a>(Component<'a>, &'a Context<'a>);

impl Watcher for Reporter<'_> {
    fn should_stop(&mut self) -> bool {
        self.1.deadline().passed()
    }

    fn improved(&mut self, cover: &Cover) {
        self.0.improve(vec![cover.clone()]);
    }

    fn bounded(&mut self, bound: f64) {
        self.0.raise_bound(bound);
    }
}

pub fn prove(component: Component, context: &Context) -> Result<(), Stop> {
    let (_, bound) =
        component.group.needs[0].problem.solve(component.covers().remove(0), &mut Reporter(component, context));
    component.raise_bound(bound);
    Ok(())
}
