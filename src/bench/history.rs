//! A run's best cost and bound over time.

use serde::{Deserialize, Serialize};

use crate::engine::Summary;

const KEPT: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    pub seconds: f64,
    pub cost: Option<f64>,
    pub bound: Option<f64>,
}

#[derive(Default)]
pub struct History(pub Vec<Moment>);

impl History {
    /// Beyond a few dozen moments, the one that follows its predecessor most closely gives way.
    pub fn record(&mut self, summary: &Summary) {
        let moments = &mut self.0;
        if moments.last().map_or((None, None), |last| (last.cost, last.bound)) != (summary.cost, summary.bound) {
            moments.push(Moment {
                seconds: (summary.seconds * 1e6).round() / 1e6,
                cost: summary.cost,
                bound: summary.bound,
            });
        }
        if moments.len() > KEPT {
            let lifetime = |at: usize| (moments[at + 1].seconds - moments[at].seconds) / (moments[at].seconds + 1e-3);
            let shortest = (1..KEPT).min_by(|&a, &b| lifetime(a).total_cmp(&lifetime(b)));
            moments.remove(shortest.unwrap_or(1));
        }
    }
}
