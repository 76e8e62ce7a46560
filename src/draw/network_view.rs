//! The first view: each node with what it holds and runs, and an arrow for each link that carries something.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::drawing::{Cargo, Drawing, Flow, Move};
use super::geometry::Point;
use super::scene::{ADDED, Arrow, BORDER, Card, DIFFERENCE, FLOW, LINK, MOVE, MUTED, Sample, Scene, Stroke};
use super::step::{Role, Step};
use super::text::{self, Line, Style};
use crate::analysis::changes::Fate;
use crate::older;
use crate::wording::{counted, figure};

const CARD_COLUMNS: usize = 38;
const LABEL_COLUMNS: usize = 30;
/// An arrow names this many contents, and counts the rest. Its hint has all.
const NAMED_CONTENTS: usize = 6;
/// At the level of `Nodes`, only the heaviest arrows have a label.
const LABELLED_ARROWS: usize = 12;
/// In a larger network, a node that does nothing has no name.
const IDLE_NAMED_IN_A_PLAN: usize = 16;
const IDLE_NAMED_WITHOUT_A_PLAN: usize = 100;
/// A smaller share of a link would be written as 0%.
const LEAST_SHOWN_LOAD: f32 = 0.005;
/// Two bandwidths that differ by less than this share are the same, but for their rounding to `f32`.
const SAME_BANDWIDTH: f32 = 1e-5;
/// With more arrows, all are drawn thinner.
const BOLD_ARROWS: usize = 40;

/// How much a picture says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Detail {
    /// A mark for each node, and no text.
    Marks,
    /// The labels of the nodes that do something, and the bandwidth of the heaviest arrows.
    Nodes,
    /// The names of what runs on each node, and of what each arrow carries.
    Names,
    /// Also what each operator does and each query asks for, and what each arrow costs.
    Full,
}

impl Detail {
    /// The most that leaves `drawing` readable.
    pub fn fitting(drawing: &Drawing) -> Self {
        let listed = || drawing.steps.iter().filter(|step| step.role != Role::Relay);
        let contents = drawing.cargo.iter().flat_map(|cargo| cargo.contents.iter().map(String::len));
        let captions = listed().map(|step| step.caption().len());
        let lines: usize = captions.chain(contents).map(|letters| letters.div_ceil(CARD_COLUMNS)).sum();
        let nodes = drawing.busy_nodes().len();
        let arrows = drawing.flows.len() + drawing.moves.len();
        if nodes <= 20 && arrows <= 18 && lines <= 80 {
            Self::Full
        } else if nodes <= 40 && arrows <= 50 && listed().count() <= 400 {
            Self::Names
        } else if nodes <= 150 {
            Self::Nodes
        } else {
            Self::Marks
        }
    }
}

/// A step on a card.
#[derive(Clone, Copy)]
struct Entry<'a> {
    step: &'a Step,
    /// Whether the other plan lacks it.
    differs: bool,
}

pub struct NetworkView<'a> {
    pub drawing: &'a Drawing,
    /// The plan that it is compared with.
    pub other: Option<&'a Drawing>,
    pub detail: Detail,
    /// The bandwidth that gets the widest stroke.
    pub heaviest: f32,
}

impl NetworkView<'_> {
    /// The area of a stroke, not its width, grows with the bandwidth, or light flows would vanish.
    fn stroke_width(&self, bytes: f32) -> f64 {
        let share = if self.heaviest > 0.0 { f64::from(bytes / self.heaviest).clamp(0.0, 1.0) } else { 0.0 };
        const THINNEST: f64 = 0.9;
        let most_added = if self.drawing.flows.len() > BOLD_ARROWS { 1.6 } else { 3.2 };
        THINNEST + share.sqrt() * most_added
    }

    /// The one that stands for `node`, if it has several.
    fn role(&self, node: u32) -> Option<Role> {
        let Drawing { sources, sinks, hosts, steps, .. } = self.drawing;
        if sources.contains(&node) {
            Some(Role::Source)
        } else if sinks.contains(&node) {
            Some(Role::Query)
        } else if hosts.contains(&node) {
            let has_view = steps.iter().any(|step| step.role == Role::View && step.node == node);
            Some(if has_view { Role::View } else { Role::Operator })
        } else {
            None
        }
    }

    fn entry_lines(&self, entries: &[Entry]) -> Vec<Line> {
        if self.detail == Detail::Full {
            let lines =
                |&Entry { step, differs }: &Entry| text::entry(step.role, &step.caption(), CARD_COLUMNS, differs);
            return entries.iter().flat_map(lines).collect();
        }
        let mut groups = BTreeMap::<_, Vec<String>>::new();
        for &Entry { step, differs } in entries {
            let (name, kind) =
                step.numbered().map_or((step.name.clone(), None), |(number, kind)| (format!("#{number}"), Some(kind)));
            groups.entry((step.role, kind, differs)).or_default().push(name);
        }
        let entry = |((role, kind, differs), names): ((Role, Option<&str>, bool), Vec<String>)| {
            let kind = kind.map(|kind| format!("{kind} ")).unwrap_or_default();
            text::entry(role, &(kind + &text::unbroken_list(names.iter().map(String::as_str))), CARD_COLUMNS, differs)
        };
        groups.into_iter().flat_map(entry).collect()
    }

    fn cards(&self) -> Vec<Card> {
        let drawing = self.drawing;
        let others = self.other.map(|other| BTreeSet::from_iter(other.steps.iter().map(Step::identity)));
        let mut by_node = vec![Vec::new(); drawing.nodes.len()];
        for step in drawing.steps.iter().filter(|step| step.role != Role::Relay) {
            let differs = others.as_ref().is_some_and(|others| !others.contains(&step.identity()));
            by_node[step.node as usize].push(Entry { step, differs });
        }
        let busy = drawing.busy_nodes();
        (0..).zip(by_node).map(|(node, entries)| self.card(node, entries, busy.contains(&node))).collect()
    }

    fn card(&self, node: u32, mut entries: Vec<Entry>, is_busy: bool) -> Card {
        let drawing = self.drawing;
        let label = &drawing.nodes[node as usize].label;
        let role = self.role(node);
        let remarks: Vec<_> =
            drawing.remarks.iter().filter(|(about, _)| *about == node).map(|(_, text)| text).collect();
        entries.sort_by_key(|entry| (entry.step.role, entry.step.numbered()));

        let idle_named = if drawing.flows.is_empty() { IDLE_NAMED_WITHOUT_A_PLAN } else { IDLE_NAMED_IN_A_PLAN };
        let lines = if self.detail == Detail::Marks || (!is_busy && drawing.nodes.len() > idle_named) {
            Vec::new()
        } else if self.detail == Detail::Nodes || older::is_outline(&drawing.steps) {
            match role {
                Some(role) => text::entry(role, label, CARD_COLUMNS, entries.iter().any(|entry| entry.differs)),
                None => text::wrapped(label, CARD_COLUMNS, Style::Muted),
            }
        } else {
            let mut lines = text::wrapped(label, CARD_COLUMNS, if is_busy { Style::Bold } else { Style::Muted });
            for remark in &remarks {
                lines.extend(text::wrapped(remark, CARD_COLUMNS, Style::Muted));
            }
            lines.extend(self.entry_lines(&entries));
            lines
        };

        let mut hint = vec![label.clone()];
        hint.extend(remarks.into_iter().cloned());
        hint.extend(entries.iter().map(|entry| entry.step.caption()));
        Card {
            lines,
            role: role.unwrap_or(Role::Relay),
            fill: if is_busy { "#f3f6fa" } else { "#fff" },
            border: Stroke::solid(if is_busy { MUTED } else { LINK }, 1.0),
            hint: hint.join("\n"),
            centre: Point::default(),
        }
    }

    fn contents(&self, cargo: &Cargo) -> Vec<Line> {
        let is_by_query = self.detail < Detail::Full && !cargo.queries.is_empty();
        let all = if is_by_query { &cargo.queries } else { &cargo.contents };
        let named = if all.len() > NAMED_CONTENTS + 1 { NAMED_CONTENTS } else { all.len() };
        let rest = (named < all.len()).then(|| format!("and {} more", all.len() - named));
        let names = all[..named].iter().chain(&rest).map(String::as_str);
        if is_by_query {
            text::wrapped(&format!("for {}", text::unbroken_list(names)), LABEL_COLUMNS, Style::Plain)
        } else if all.iter().any(|name| name.contains(' ')) {
            // Without a bullet, a wrapped condition would run into the next.
            let is_wrapped = all.len() > 1 && all.iter().any(|name| name.chars().count() > LABEL_COLUMNS);
            let bullet = if is_wrapped { "•\u{a0}" } else { "" };
            names.flat_map(|name| text::wrapped(&format!("{bullet}{name}"), LABEL_COLUMNS, Style::Plain)).collect()
        } else {
            text::wrapped(&text::unbroken_list(names), LABEL_COLUMNS, Style::Plain)
        }
    }

    fn flow(&self, flow: Flow, cargo: Option<&Cargo>, is_labelled: bool, colour: &'static str) -> Arrow {
        let Flow { from, to, bandwidth } = flow;
        let mut arrow = Arrow::new(from as usize, to as usize, Stroke::solid(colour, self.stroke_width(bandwidth)));
        let amount = text::bandwidth(bandwidth);
        let ends = [from, to].map(|node| &*self.drawing.nodes[node as usize].label).join(" → ");
        let mut hint = vec![ends, amount.clone()];
        let mut label = text::wrapped(&amount, usize::MAX, Style::Bold);
        if let Some(cargo) = cargo {
            let cost = figure(cargo.cost.into(), 6);
            let cost = match cargo.latency {
                Some(latency) => format!("× {} ms = {cost}", figure(latency.into(), 4)),
                None => format!("costs {cost}"),
            };
            let load = cargo.load.filter(|&load| load >= LEAST_SHOWN_LOAD);
            let load = load.map(|load| format!("{:.0}% of the link", 100.0 * load));
            if self.detail >= Detail::Names {
                label = [self.contents(cargo), label].concat();
                if self.detail == Detail::Full {
                    label.extend(text::wrapped(&cost, usize::MAX, Style::Muted));
                }
                if let Some(load) = &load {
                    label.extend(text::wrapped(load, usize::MAX, Style::Muted));
                }
            }
            hint.push(cost);
            hint.extend(load);
            hint.extend_from_slice(&cargo.contents);
        }
        arrow.hint = hint.join("\n");
        if is_labelled {
            arrow.label = label;
        }
        arrow
    }

    fn moved_state(&self, Move { from, to, cargo }: &Move) -> Arrow {
        let stroke = Stroke { is_dashed: true, ..Stroke::solid(MOVE, 1.2) };
        let mut arrow = Arrow::new(*from as usize, *to as usize, stroke);
        let cost = format!("costs {}", figure(cargo.cost.into(), 6));
        arrow.hint = format!("the state of {}\n{cost}", cargo.contents.join(", "));
        if self.detail >= Detail::Names {
            let heading = text::wrapped(&counted(cargo.contents.len(), "move"), usize::MAX, Style::Bold);
            arrow.label = [heading, self.contents(cargo), text::wrapped(&cost, usize::MAX, Style::Muted)].concat();
        }
        arrow
    }

    fn arrows(&self) -> Vec<Arrow> {
        let Drawing { flows, moves, .. } = self.drawing;
        let labelled = match self.detail {
            Detail::Marks => 0,
            Detail::Nodes => LABELLED_ARROWS,
            Detail::Names | Detail::Full => flows.len(),
        };
        let other_flows = self.other.iter().flat_map(|other| &other.flows);
        let others: BTreeMap<_, _> = other_flows.map(|flow| ((flow.from, flow.to), flow.bandwidth)).collect();
        let fates: BTreeMap<_, _> = self.drawing.fates.iter().map(|&(from, to, fate)| ((from, to), fate)).collect();
        let mut heaviest_first: Vec<_> = (0..flows.len()).collect();
        heaviest_first.sort_by(|&a, &b| flows[b].bandwidth.total_cmp(&flows[a].bandwidth));
        let mut arrows = Vec::new();
        for (rank, at) in heaviest_first.into_iter().enumerate() {
            let Flow { from, to, bandwidth } = flows[at];
            let colour = match others.get(&(from, to)) {
                Some(other) if (other - bandwidth).abs() <= SAME_BANDWIDTH * bandwidth => BORDER,
                None if self.other.is_some() => DIFFERENCE,
                Some(_) => FLOW,
                None => match fates.get(&(from, to)) {
                    Some(Fate::Switched) => DIFFERENCE,
                    Some(Fate::Added | Fate::Replaced) => ADDED,
                    Some(Fate::Kept) => BORDER,
                    _ => FLOW,
                },
            };
            arrows.push(self.flow(flows[at], older::cargo(&self.drawing.cargo, at), rank < labelled, colour));
        }
        for (&(from, to), _) in fates.iter().filter(|&(_, &fate)| fate == Fate::Dropped) {
            arrows.push(Arrow::new(
                from as usize,
                to as usize,
                Stroke { is_dashed: true, ..Stroke::solid(MUTED, 1.0) },
            ));
        }
        arrows.extend(moves.iter().map(|moved| self.moved_state(moved)));
        arrows
    }

    /// Explains only what the scene has.
    fn legend(&self, scene: &Scene) -> Vec<(Sample, String)> {
        let mut marks = BTreeSet::new();
        for card in &scene.cards {
            marks.extend(card.lines.iter().filter_map(|line| line.mark));
            if card.lines.is_empty() {
                marks.insert(card.role);
            }
        }
        let meaning = |role| match role {
            Role::Source => "source",
            Role::View => "view",
            Role::Operator => older::operator_mark(&self.drawing.steps),
            Role::Query => "query",
            Role::Relay => "other node",
        };
        let mut legend: Vec<_> = marks.into_iter().map(|role| (Sample::Mark(role), meaning(role))).collect();
        let arrows = [
            (FLOW, if self.other.is_some() { "another amount in the other plan" } else { "data" }),
            (BORDER, if self.other.is_some() { "the same amount in both plans" } else { "kept" }),
            (DIFFERENCE, if self.other.is_some() { "only in this plan" } else { "switched" }),
            (ADDED, "added or replaced"),
            (MUTED, "dropped"),
            (MOVE, "state that moves"),
        ];
        for (colour, meaning) in arrows {
            if let Some(arrow) = scene.arrows.iter().find(|arrow| arrow.stroke.colour == colour) {
                legend.push((Sample::Arrow(Stroke { width: 2.0, ..arrow.stroke }), meaning));
            }
        }
        if scene.cards.iter().flat_map(|card| &card.lines).any(|line| line.differs) {
            legend.push((Sample::Highlight, "runs here only in this plan"));
        }
        if !scene.links.is_empty() {
            legend.push((Sample::Arrow(Stroke::solid(LINK, 1.0)), "link"));
        }
        legend.into_iter().map(|(sample, meaning)| (sample, meaning.into())).collect()
    }

    /// Not yet laid out.
    pub fn scene(&self, title: &str) -> Scene {
        let arrows = self.arrows();
        let Drawing { nodes, links, .. } = self.drawing;
        let used = BTreeSet::from_iter(arrows.iter().map(|arrow| (arrow.from.min(arrow.to), arrow.from.max(arrow.to))));
        // Links between most pairs of nodes would say nothing, and hide the plan.
        let is_shown = arrows.is_empty() || links.len() <= (nodes.len().pow(2) / 4).clamp(6, 4 * nodes.len().max(2));
        let links =
            links.iter().map(|&(a, b)| (a as usize, b as usize)).filter(|link| is_shown && !used.contains(link));
        let scene =
            Scene { title: title.into(), cards: self.cards(), links: links.collect(), arrows, ..Scene::default() };
        Scene { legend: self.legend(&scene), ..scene }
    }
}
