//! Experiments.
use super::commodities::Commodities;
use super::incumbent::Incumbent;
use super::local_search::{Schedule, Search, conclude};
use super::relaxation::Relaxation;
use super::task::Task;
use crate::problem::Instance;
use crate::solve::conflict::{Limited, Trial};
use crate::solve::limits::LimitSet;
use crate::solve::{Attempt, Context};

fn knob(name: &str, default: f64) -> f64 {
    std::env::var(name).map_or(default, |it| it.parse().unwrap())
}
impl<'a> Limited<'a> for Task<'a> {
    fn limits(&self) -> &LimitSet<'a> {
        &self.limits
    }
    fn trial(&self, _: LimitSet<'a>, _: &Context) -> Result<Trial, crate::Error> {
        Ok(Trial::Unknown)
    }
}
pub fn solve(instance: &Instance, context: &Context) -> Attempt {
    let t = std::time::Instant::now();
    let task = Task::new(instance)?;
    let best = Incumbent::new(&task, &|_| {});
    Search::new(&task, 0).anneal(
        &best,
        None,
        Schedule { rounds_per_sink: knob("LS", 30.0) as usize, temperature: 0.1 },
        &|| 0.0,
    );
    eprintln!("{} ops {} results; ls {} {:?}", task.space.operators.len(), task.flow.len(), best.cost(), t.elapsed());
    let mut r = Relaxation::new(&task, Commodities::new(&task, 30_000_000, &|| false));
    eprintln!("arcs {} {:?}", r.commodities.arcs(), t.elapsed());
    let (mut s, mut tau) = (knob("SS", 2.0), knob("TAU", 0.1));
    for i in 0..knob("SOFT", 0.0) as usize {
        r.soft(s, tau);
        s *= knob("SD", 0.95);
        tau *= knob("TD", 0.9);
        if i % 10 == 9 {
            eprintln!("soft {} {:?}", r.value, t.elapsed());
        }
    }
    let mut size = knob("S0", 1.0);
    for _ in 0..knob("PH", 12.0) as usize {
        for _ in 0..knob("IT", 30.0) as usize {
            r.step(size);
        }
        best.offer(&r.used);
        r.fix(best.cost().min(knob("UB", 1e300)));
        eprintln!(
            "size {size:.4} value {:.1} bound {:.1} best {:.1} arcs {} {:?}",
            r.value,
            r.bound,
            best.cost(),
            r.commodities.arcs(),
            t.elapsed()
        );
        size *= knob("DEC", 0.65);
        if r.bound >= best.cost() {
            break;
        }
    }
    Ok(conclude(&task, best.solution(), context))
}
