//! The drawings of one instance: its best plan beside each other solver's.

use crate::bench::row::Row;
use crate::draw::{Drawing, Panel, Picture};
use crate::model::statement::QueryKind;
use crate::report::counting::once;
use crate::report::document::{DrawnPlan, View};
use crate::report::question::Question;
use crate::report::study::Study;
use crate::wording::{figure, percent};

/// A plan whose row holds a drawing.
struct Drawn<'a> {
    row: &'a Row,
    cost: f64,
    drawing: &'a Drawing,
    title: String,
}

impl Drawn<'_> {
    fn panel(&self) -> Panel<'_> {
        Panel { drawing: self.drawing, title: &self.title }
    }
}

fn title(study: &Study, question: &Question, row: &Row, cost: f64) -> String {
    let mut title = format!("{}: {}", study.label(&row.summary.solver), figure(cost, 6));
    let Some(reference) = question.reference else { return title };
    title += &match reference.excess(cost) {
        0.0 if reference.is_optimum => ", optimal".into(),
        0.0 => ", the best known, but unproved".into(),
        excess => format!(", {} above the {}", percent(excess), reference.name()),
    };
    title
}

/// The best plan, and then the best of each solver that has no proof, the cheapest first.
fn shown_plans<'a>(study: &Study, question: &Question<'a>) -> Vec<Drawn<'a>> {
    let drawn = |&row: &&'a Row| {
        let cost = row.summary.cost?;
        Some(Drawn { row, cost, drawing: row.drawing.as_ref()?, title: title(study, question, row, cost) })
    };
    let mut plans: Vec<_> = question.runs.iter().filter_map(drawn).collect();
    plans.sort_by(|a, b| b.row.is_proved().cmp(&a.row.is_proved()).then(a.cost.total_cmp(&b.cost)));
    let mut plans = once(plans, |plan| plan.row.summary.solver.as_str()).into_iter();
    let best = plans.next();
    let others = plans.filter(|plan| !plan.row.is_proved() && study.options.shows(&plan.row.summary.solver));
    best.into_iter().chain(others).collect()
}

fn view(name: String, plans: &[&Drawn], svgs: Vec<String>) -> View {
    let plans = plans.iter().zip(svgs).map(|(plan, svg)| DrawnPlan { title: plan.title.clone(), svg });
    View { name, plans: plans.collect() }
}

/// Empty if no run holds a drawing.
pub fn views(study: &Study, question: &Question) -> Vec<View> {
    let plans = shown_plans(study, question);
    let Some((best, others)) = plans.split_first() else { return Vec::new() };
    let heaviest = plans.iter().map(|plan| plan.drawing.heaviest_flow()).fold(0.0, f32::max);
    let label = |plan: &Drawn| study.label(&plan.row.summary.solver);
    let alone = |plan: &Drawn| plan.drawing.to_svg(&plan.title, heaviest);
    let mut views = Vec::new();
    if others.is_empty() {
        views.push(view(format!("{} on the network", label(best)), &[best], vec![alone(best)]));
    }
    for other in others {
        // A row that was edited may not fit the other. Alone, its picture says what is wrong with it.
        let picture = Picture::of_network(&[best.panel(), other.panel()], None, heaviest);
        let svgs = picture.map_or_else(|_| vec![alone(best), alone(other)], |picture| picture.to_separate_svgs());
        views.push(view(format!("{} against {}", label(other), label(best)), &[best, other], svgs));
    }
    let has_operators = matches!(question.problem.kind(), QueryKind::Join | QueryKind::Any);
    if has_operators && let Ok(picture) = Picture::of_operators(&[best.panel()], &[]) {
        views.push(view(format!("the operators of {}", label(best)), &[best], vec![picture.to_svg()]));
    }
    views
}
