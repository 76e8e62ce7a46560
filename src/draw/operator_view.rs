//! The second view: the plan's DAG from sources to queries, with each step coloured by its node.

use std::collections::{BTreeMap, BTreeSet};

use super::drawing::Drawing;
use super::geometry::Point;
use super::scene::{Arrow, BORDER, Card, DIFFERENCE, INK, Sample, Scene, Stroke};
use super::step::{Role, Step};
use super::text::{self, Line, Style};

const COLUMNS: usize = 30;
/// Light enough for dark text. With more nodes they repeat, and each card also names its node.
const FILLS: [&str; 12] = [
    "#bfe0f7", "#ffdcae", "#c3ebc8", "#f9cbdd", "#fbf3a8", "#d9cdf5", "#b4ece6", "#e3d2bd", "#f7bcb2", "#dcdfe4",
    "#d6e79b", "#aec3f0",
];
const LOCAL: Stroke = Stroke::solid(BORDER, 1.0);
const CROSSING: Stroke = Stroke::solid(INK, 1.6);
const CHANGED: Stroke = Stroke::solid(DIFFERENCE, 2.5);

/// The places of the steps that serve `queries`, ascending. With no query named, all but unused sources and views.
pub fn shown_steps(steps: &[Step], queries: &[String]) -> Vec<usize> {
    let is_wanted = |step: &Step| match queries {
        [] => step.role == Role::Query || !step.inputs.is_empty(),
        _ => step.role == Role::Query && queries.contains(&step.name),
    };
    let mut open: Vec<_> = (0..steps.len()).filter(|&at| is_wanted(&steps[at])).collect();
    let mut shown = BTreeSet::from_iter(open.iter().copied());
    while let Some(at) = open.pop() {
        open.extend(steps[at].inputs.iter().map(|&input| input as usize).filter(|&input| shown.insert(input)));
    }
    shown.into_iter().collect()
}

fn lines(step: &Step, node: &str) -> Vec<Line> {
    let mut lines = text::entry(step.role, &step.name, COLUMNS, false);
    for line in &mut lines {
        line.style = Style::Bold;
    }
    if !step.detail.is_empty() {
        lines.extend(text::wrapped(&step.detail, COLUMNS, Style::Plain));
    }
    let output = step.bandwidth.map(|bytes| format!(", {}", text::bandwidth(bytes).replace(' ', "\u{a0}")));
    lines.extend(text::wrapped(&format!("at {node}{}", output.unwrap_or_default()), COLUMNS, Style::Muted));
    lines
}

/// Not yet laid out. `other` is the plan that it is compared with.
pub fn scene(drawing: &Drawing, other: Option<&Drawing>, queries: &[String], title: &str) -> Scene {
    let steps = &drawing.steps;
    let shown = shown_steps(&drawing.steps, queries);
    // A node has one colour in both plans, and whichever queries are shown.
    let nodes =
        BTreeSet::from_iter(steps.iter().chain(other.iter().flat_map(|other| &other.steps)).map(|step| step.node));
    let fills: BTreeMap<_, _> = nodes.into_iter().zip(FILLS.into_iter().cycle()).collect();
    let others = other.map(|other| BTreeSet::from_iter(other.steps.iter().map(Step::identity)));
    let differs = |step: &Step| others.as_ref().is_some_and(|others| !others.contains(&step.identity()));
    let label = |node: u32| &drawing.nodes[node as usize].label;
    let mut scene = Scene { title: title.into(), is_layered: true, ..Scene::default() };
    for (card, step) in shown.iter().map(|&at| &steps[at]).enumerate() {
        scene.cards.push(Card {
            lines: lines(step, label(step.node)),
            role: step.role,
            fill: fills[&step.node],
            border: if differs(step) { CHANGED } else { LOCAL },
            hint: step.caption(),
            centre: Point::default(),
        });
        for &input in &step.inputs {
            let stroke = if steps[input as usize].node == step.node { LOCAL } else { CROSSING };
            if let Ok(from) = shown.binary_search(&(input as usize)) {
                scene.arrows.push(Arrow::new(from, card, stroke));
            }
        }
    }
    scene.arrows.retain(|arrow| arrow.from != arrow.to);
    scene.arrows.sort_by_key(|arrow| arrow.stroke.colour == INK);
    for role in BTreeSet::from_iter(scene.cards.iter().map(|card| card.role)) {
        scene.legend.push((Sample::Mark(role), role_name(role).into()));
    }
    for node in BTreeSet::from_iter(shown.iter().map(|&at| steps[at].node)) {
        scene.legend.push((Sample::Node(node, fills[&node]), label(node).clone()));
    }
    for (stroke, meaning) in [(CROSSING, "crosses the network"), (LOCAL, "stays on a node")] {
        if scene.arrows.iter().any(|arrow| arrow.stroke.colour == stroke.colour) {
            scene.legend.push((Sample::Arrow(stroke), meaning.into()));
        }
    }
    if shown.iter().any(|&at| differs(&steps[at])) {
        scene.legend.push((Sample::Border(CHANGED), "on this node only in this plan".into()));
    }
    scene
}

fn role_name(role: Role) -> &'static str {
    match role {
        Role::Source => "source",
        Role::View => "view",
        Role::Operator => "operator",
        Role::Query => "query",
        Role::Relay => "copy",
    }
}
