//! How a plan differs from the one that runs now.

use serde::{Deserialize, Serialize};

use crate::algo::sorted_set;
use crate::error::Error;
use crate::model::needs::{Need, Supplies, Supply};
use crate::problem::{Instance, Plan};

/// What becomes of a need, the most notable first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Fate {
    /// It gets another supply, though the old one is still there. Only this counts as a change.
    Switched,
    /// Its old supply has failed or left.
    Replaced,
    /// It is new.
    Added,
    /// It is gone.
    Dropped,
    /// It has its old supply.
    Kept,
}

impl Fate {
    pub(crate) const ALL: [Self; 5] = [Self::Switched, Self::Replaced, Self::Added, Self::Dropped, Self::Kept];

    /// The name that JSON output uses.
    pub fn name(self) -> &'static str {
        ["switched", "replaced", "added", "dropped", "kept"][self as usize]
    }
}

/// What becomes of one need, in the words that `solve` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// What happens.
    pub fate: Fate,
    /// Such as `query q7` or `S.price on n3`.
    pub need: String,
    /// Its old supply, such as `from query:q2` or `from n1`.
    pub before: Option<String>,
    /// Its new one.
    pub after: Option<String>,
}

#[derive(Serialize)]
pub struct Differences {
    /// The number of needs of each fate.
    #[serde(flatten)]
    pub counts: std::collections::BTreeMap<Fate, usize>,
    /// In the order of their fates. Those that are kept are listed only if all are asked for.
    pub listed: Vec<Change>,
}

/// The fate of each need that this instance still has, in the order of those fates. `None` without a running plan.
pub fn fates(instance: &Instance, plan: &Plan, new: &Supplies) -> Result<Option<Vec<(Fate, Need)>>, Error> {
    let Some(running) = instance.running(plan.problem)? else { return Ok(None) };
    let switched = sorted_set(running.kept.changed_in(new));
    let needs = sorted_set(new.0.keys().chain(running.kept.0.keys()).chain(running.lapsed.keys()).copied());
    let fate = |need: Need| match (new.get(need), running.kept.get(need)) {
        _ if switched.binary_search(&need).is_ok() => Fate::Switched,
        (None, _) => Fate::Dropped,
        (_, Some(_)) => Fate::Kept,
        _ if running.lapsed.contains_key(&need) => Fate::Replaced,
        _ => Fate::Added,
    };
    Ok(Some(sorted_set(needs.into_iter().map(|need| (fate(need), need)))))
}

impl Differences {
    /// Such as "1 switched, 4 added, 12 kept".
    pub fn in_words(&self) -> String {
        let counts = self.counts.iter().filter(|&(&fate, &count)| count > 0 || fate == Fate::Switched);
        counts.map(|(fate, count)| format!("{count} {}", fate.name())).collect::<Vec<_>>().join(", ")
    }

    /// Lists at most `shown` needs.
    pub fn new(instance: &Instance, plan: &Plan, shown: usize) -> Result<Option<Self>, Error> {
        let Some(running) = instance.running(plan.problem)? else { return Ok(None) };
        let new = plan.supplies(instance)?;
        let fates = fates(instance, plan, &new)?.unwrap_or_default();
        let count = |fate: Fate| {
            let vanished = if fate == Fate::Dropped { running.vanished.len() } else { 0 };
            (fate, vanished + fates.iter().filter(|&&(own, _)| own == fate).count())
        };
        let words = |supplies: &[Supply]| {
            let each = supplies.iter().map(|&supply| instance.supply_name(supply));
            each.collect::<Result<Vec<_>, _>>().map(|each| each.join(", "))
        };
        let mut listed = Vec::new();
        for &(fate, need) in fates.iter().filter(|&&(fate, _)| fate != Fate::Kept || shown == usize::MAX).take(shown) {
            let before = running.kept.get(need).map(words).transpose()?.or_else(|| running.lapsed.get(&need).cloned());
            let after = new.get(need).map(words).transpose()?;
            listed.push(Change { fate, need: instance.need_name(need)?, before, after });
        }
        for (need, before) in running.vanished.iter().take(shown - listed.len()).cloned() {
            listed.push(Change { fate: Fate::Dropped, need, before: Some(before), after: None });
        }
        listed.sort_by_key(|line| line.fate);
        Ok(Some(Self { counts: Fate::ALL.map(count).into(), listed }))
    }
}
