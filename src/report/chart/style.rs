//! Colours and shapes, and which solver has which.

use std::collections::{BTreeMap, BTreeSet};

use crate::problem::Problem;
use crate::solve::Registry;

/// Okabe and Ito's colours, which stay apart under colour blindness, and eleven more. Shapes differ too, for print.
const COLOURS: [&str; 18] = [
    "#1580c4", "#d55e00", "#858585", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8f66d6", "#a06a52", "#99991a",
    "#5a6fa8", "#b0459b", "#2e7d5b", "#c9935b", "#7fb069", "#f08a7a", "#e0204c", "#12a5b5",
];
const SHAPES: [&str; 5] = [
    "m-3.2 0a3.2 3.2 0 1 0 6.4 0a3.2 3.2 0 1 0-6.4 0z",
    "m-3-3h6v6h-6z",
    "m0-4l3.8 6.6h-7.6z",
    "m0-4l4 4l-4 4l-4-4z",
    "m0 4l3.8-6.6h-7.6z",
];
/// The user's own solvers start at the colour that stands out most.
const FIRST_OWN: usize = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Style(pub usize);

impl Style {
    pub const GREY: Self = Self(2);

    pub fn colour(self) -> &'static str {
        COLOURS[self.0 % COLOURS.len()]
    }

    /// A path around the current point.
    pub fn shape(self) -> &'static str {
        SHAPES[self.0 % SHAPES.len()]
    }
}

/// A solver has one style in every figure, and two solvers of one problem never share one. A built-in solver also has
/// the same in every report.
pub struct Palette {
    styles: BTreeMap<String, Style>,
    /// The baselines, the other built-in solvers, and then the user's own.
    order: Vec<String>,
}

impl Palette {
    pub fn new<'a>(entrants: impl Iterator<Item = (Problem, &'a str)>) -> Self {
        let registry = Registry::default();
        let mut problems_of = BTreeMap::<&str, BTreeSet<Problem>>::new();
        for info in registry.solvers() {
            problems_of.entry(&info.name).or_default().insert(info.problem);
        }
        let baselines = ["auto", "ilp-textbook", "brute-force"].into_iter();
        let mut palette = Self { styles: BTreeMap::new(), order: Vec::new() };
        for name in baselines.chain(registry.solvers().map(|info| info.name.as_str())) {
            palette.assign(name, &problems_of, 0..);
        }
        for (problem, name) in entrants {
            problems_of.entry(name).or_default().insert(problem);
        }
        for name in problems_of.keys() {
            palette.assign(name, &problems_of, (FIRST_OWN..COLOURS.len()).chain(0..));
        }
        palette
    }

    fn assign(
        &mut self,
        name: &str,
        problems_of: &BTreeMap<&str, BTreeSet<Problem>>,
        wishes: impl Iterator<Item = usize>,
    ) {
        if self.styles.contains_key(name) {
            return;
        }
        let rivals =
            self.styles.iter().filter(|(other, _)| !problems_of[other.as_str()].is_disjoint(&problems_of[name]));
        let taken: BTreeSet<_> = rivals.map(|(_, &style)| style).collect();
        let free = wishes.map(Style).find(|style| !taken.contains(style));
        self.styles.insert(name.into(), free.unwrap_or_default());
        self.order.push(name.into());
    }

    /// A solver whose parameter is swept has its name without that parameter, and stands for its first setting.
    pub fn place(&self, solver: &str) -> Option<usize> {
        let is_setting = |name: &String| solver.split(' ').all(|word| name.split(' ').any(|own| own == word));
        self.order.iter().position(|name| name == solver).or_else(|| self.order.iter().position(is_setting))
    }

    pub fn style(&self, solver: &str) -> Style {
        self.place(solver).map_or(Style::GREY, |place| self.styles[&self.order[place]])
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_solvers_of_a_problem_share_a_colour_and_the_built_in_keep_theirs() {
        let registry = Registry::default();
        let alone = Palette::new(std::iter::empty());
        let palette = Palette::new(Problem::ALL.iter().map(|&problem| (problem, "mine")));
        for &problem in Problem::ALL {
            let names: Vec<_> = registry.solvers().filter(|it| it.problem == problem).map(|it| &*it.name).collect();
            let colours: BTreeSet<_> = names.iter().chain(&["mine"]).map(|name| palette.style(name).colour()).collect();
            assert_eq!(colours.len(), names.len() + 1, "{problem}");
            assert!(names.iter().all(|name| palette.style(name) == alone.style(name)));
        }
    }
}
