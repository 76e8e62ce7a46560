//! Pictures of plans.
//!
//! A [`Drawing`] holds the facts. A view turns one into a scene of cards and arrows, `arrange` or `layered` lays the
//! scene out, and `svg` or `dot` writes it.

mod arrange;
mod dot;
mod drawing;
mod fates;
mod geometry;
mod layered;
mod network_view;
mod operator_view;
mod positions;
mod scene;
mod step;
mod steps;
mod svg;
mod text;

pub use self::drawing::Drawing;
use self::drawing::Node;
use self::geometry::Point;
pub use self::network_view::Detail;
use self::network_view::NetworkView;
use self::scene::Scene;
use self::step::Role;
use crate::analysis::account::cost_unit;
use crate::error::{InputError, unknown};
use crate::problem::{Instance, Problem};
use crate::wording::figure;

/// Beyond these, laying out takes minutes, and nobody could read the result.
const NAMED_NODE_LIMIT: usize = 400;
const STEP_LIMIT: usize = 600;

/// A drawing under its title.
#[derive(Clone, Copy)]
pub struct Panel<'a> {
    pub drawing: &'a Drawing,
    pub title: &'a str,
}

/// One plan, or two plans of one instance with their differences marked, laid out.
pub struct Picture(Vec<Scene>);

/// A title for a plan of `problem`.
pub fn headline(instance: &Instance, problem: Problem, cost: f64) -> String {
    format!("{problem}, cost {} {}", figure(cost, 6), cost_unit(instance, problem))
}

/// Each panel, with the one that it is compared with.
fn with_others<'a>(panels: &[Panel<'a>]) -> impl Iterator<Item = (Panel<'a>, Option<&'a Drawing>)> {
    let other = |at: usize| (panels.len() == 2).then(|| panels[1 - at].drawing);
    panels.iter().enumerate().map(move |(at, &panel)| (panel, other(at)))
}

/// Not yet laid out.
fn operator_scene(
    Panel { drawing, title }: Panel,
    other: Option<&Drawing>,
    queries: &[String],
) -> Result<Scene, InputError> {
    let known = || drawing.steps.iter().filter(|step| step.role == Role::Query).map(|step| &*step.name);
    if let Some(stray) = queries.iter().find(|&query| known().all(|known| known != query)) {
        return Err(InputError::new("--query", unknown("query", stray, known())));
    }
    let steps = operator_view::shown_steps(&drawing.steps, queries).len();
    if steps == 0 {
        return Err(InputError::new("--view", "the plan has no steps to draw"));
    }
    if steps > STEP_LIMIT {
        let cause = format!("the plan has {steps} steps, and this view takes {STEP_LIMIT}; choose some with --query");
        return Err(InputError::new("--view", cause));
    }
    Ok(operator_view::scene(drawing, other, queries, title))
}

impl Picture {
    /// Without a `detail`, it shows the most that stays readable. A flow of `heaviest` bytes a second, or else the
    /// heaviest of all, gets the widest stroke.
    pub fn of_network(panels: &[Panel], detail: Option<Detail>, heaviest: f32) -> Result<Self, InputError> {
        let nodes = Self::common_nodes(panels)?;
        let drawings = || panels.iter().map(|panel| panel.drawing);
        let detail = detail.or(drawings().map(Detail::fitting).min()).unwrap_or(Detail::Full);
        let busy = drawings().map(|drawing| drawing.busy_nodes().len()).max().unwrap_or(0);
        if detail > Detail::Marks && busy > NAMED_NODE_LIMIT {
            let cause = format!("{busy} nodes are in use, and only `marks` can show more than {NAMED_NODE_LIMIT}");
            return Err(InputError::new("--detail", cause));
        }
        let heaviest = drawings().map(Drawing::heaviest_flow).fold(heaviest, f32::max);
        let scene = |(Panel { drawing, title }, other)| NetworkView { drawing, other, detail, heaviest }.scene(title);
        let mut scenes: Vec<_> = with_others(panels).map(scene).collect();
        let places: Vec<_> = nodes.iter().map(|node| Point::new(node.x.into(), node.y.into())).collect();
        arrange::arrange(&mut scenes, &places);
        Ok(Self(scenes))
    }

    /// Shows what serves `queries`, or all if there are none.
    pub fn of_operators(panels: &[Panel], queries: &[String]) -> Result<Self, InputError> {
        Self::common_nodes(panels)?;
        let mut scenes = Vec::new();
        for (panel, other) in with_others(panels) {
            let mut scene = operator_scene(panel, other, queries)?;
            layered::arrange(&mut scene);
            scenes.push(scene);
        }
        Ok(Self(scenes))
    }

    fn common_nodes<'a>(panels: &[Panel<'a>]) -> Result<&'a [Node], InputError> {
        if let Some(first) = panels.first() {
            let nodes = &first.drawing.nodes;
            if panels.iter().all(|panel| panel.drawing.is_consistent() && panel.drawing.nodes.len() == nodes.len()) {
                return Ok(nodes);
            }
        }
        Err(InputError::new("drawing", "it names nodes or steps that it does not have"))
    }

    pub fn to_svg(&self) -> String {
        svg::page(&self.0, svg::common_bounds(&self.0))
    }

    /// One for each plan, which a narrow page can set one above the other. A node has the same place in each.
    pub fn to_separate_svgs(&self) -> Vec<String> {
        let bounds = svg::common_bounds(&self.0);
        self.0.chunks(1).map(|scene| svg::page(scene, bounds)).collect()
    }

    pub fn to_dot(&self) -> String {
        dot::graph(&self.0)
    }
}

impl Drawing {
    /// The plan on its network. A flow of `heaviest` bytes a second gets the widest stroke.
    pub fn to_svg(&self, title: &str, heaviest: f32) -> String {
        let excuse =
            |error: InputError| Picture(vec![Scene { title: format!("{title}: {error}"), ..Scene::default() }]);
        Picture::of_network(&[Panel { drawing: self, title }], None, heaviest).unwrap_or_else(excuse).to_svg()
    }
}
