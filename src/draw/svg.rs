//! Scenes as SVG that stands alone.

use super::geometry::{Point, Rect};
use super::scene::{
    Arrow, BORDER, CARD_PADDING, Card, HIGHLIGHT, INK, LABEL_PADDING, LINK, MUTED, Sample, Scene, Stroke,
};
use super::step::Role;
use super::text::{self, FONT_SIZE, INDENT, LINE_HEIGHT, Line, Style};
use crate::algo::unsigned_zero;
use crate::format::markup::{FONT, escape};

const MARGIN: f64 = 14.0;
const LEAST_WIDTH: f64 = 340.0;
/// Two scenes wider than this, which are not tall, go one above the other.
const WIDE: f64 = 1100.0;
const SAMPLE_WIDTH: f64 = 22.0;
/// From the start of a line to the centre of its mark.
const TO_MARK: Point = Point::new(4.5, 0.0);
/// About the width of a letter of a title.
const BOLD_LETTER: f64 = 7.5;

fn pair(point: Point) -> String {
    let tenths = |value: f64| unsigned_zero((value * 10.0).round() / 10.0);
    format!("{} {}", tenths(point.x), tenths(point.y))
}

fn stroke(Stroke { colour, width, is_dashed }: Stroke) -> String {
    format!(
        "stroke=\"{colour}\" stroke-width=\"{width:.1}\"{}",
        if is_dashed { " stroke-dasharray=\"5 3\"" } else { "" }
    )
}

fn rectangle(frame: Rect, paint: &str) -> String {
    let Point { x, y } = frame.top_left();
    let Point { x: width, y: height } = frame.size;
    format!("<rect x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height:.1}\" rx=\"3\" {paint}/>")
}

fn mark(role: Role, centre: Point) -> String {
    let shape = match role {
        Role::Source => "m-4-4h8v8h-8z",
        Role::Query => "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0z",
        Role::View => "m0-5l5 5l-5 5l-5-5z",
        Role::Operator => "m-3.5-4.5l8 4.5l-8 4.5z",
        Role::Relay => "m-2-2h4v4h-4z",
    };
    format!("<path d=\"M{}{shape}\" fill=\"{}\"/>", pair(centre), role.colour())
}

fn lines(lines: &[Line], top_left: Point) -> String {
    let mut svg = String::new();
    for (at, line) in lines.iter().enumerate() {
        let start = top_left + Point::new(0.0, LINE_HEIGHT * (at as f64 + 0.5));
        if line.differs {
            let size = Point::new(line.width() + 4.0, LINE_HEIGHT);
            let centre = start + Point::new(line.width() / 2.0, 0.0);
            svg += &rectangle(Rect { centre, size }, &format!("fill=\"{HIGHLIGHT}\""));
        }
        if let Some(role) = line.mark {
            svg += &mark(role, start + TO_MARK);
        }
        let style = match line.style {
            Style::Plain => String::new(),
            Style::Bold => " font-weight=\"bold\"".into(),
            Style::Muted => format!(" fill=\"{MUTED}\""),
        };
        let x = start.x + if line.is_indented { INDENT } else { 0.0 };
        let y = start.y + 0.35 * FONT_SIZE;
        svg += &format!("<text x=\"{x:.1}\" y=\"{y:.1}\"{style}>{}</text>", escape(&line.text));
    }
    svg
}

fn with_hint(hint: &str, body: &str) -> String {
    let hint: Vec<_> = hint.lines().map(escape).collect();
    format!("<g><title>{}</title>{body}</g>\n", hint.join("&#10;"))
}

fn card(card: &Card) -> String {
    if card.lines.is_empty() {
        return with_hint(&card.hint, &mark(card.role, card.centre));
    }
    let frame = rectangle(card.frame(), &format!("fill=\"{}\" {}", card.fill, stroke(card.border)));
    with_hint(&card.hint, &(frame + &lines(&card.lines, card.frame().top_left() + CARD_PADDING)))
}

fn arrow(arrow: &Arrow) -> String {
    let mut points: Vec<_> = arrow.path.iter().flat_map(|curve| &curve.0[1..]).copied().collect();
    let (Some(first), [.., before, tip]) = (arrow.path.first(), &mut points[..]) else { return String::new() };
    let length = (6.0 + 1.3 * arrow.stroke.width).min(0.7 * (*tip - first.start()).length());
    let along = (*tip - *before).unit() * length;
    let head = [*tip, *tip - along + along.turned() * 0.45, *tip - along - along.turned() * 0.45].map(pair);
    // The shaft ends inside the head, or it would blunt the tip.
    *before = *before - along * 0.8;
    *tip = *tip - along * 0.8;
    let shaft: Vec<_> = points.into_iter().map(pair).collect();
    let body = format!(
        "<path d=\"M{}C{}\" fill=\"none\" {}/><path d=\"M{}z\" fill=\"{}\"/>",
        pair(first.start()),
        shaft.join(" "),
        stroke(arrow.stroke),
        head.join(" "),
        arrow.stroke.colour
    );
    if arrow.hint.is_empty() { body } else { with_hint(&arrow.hint, &body) }
}

fn leader(arrow: &Arrow) -> Option<String> {
    let from = pair(arrow.anchor?);
    let to = pair(arrow.label_centre);
    let colour = arrow.stroke.colour;
    Some(format!("<path d=\"M{from}L{to}\" stroke=\"{colour}\" stroke-dasharray=\"1 2\"/>"))
}

fn label(arrow: &Arrow) -> Option<String> {
    let frame = arrow.label_frame()?;
    let ground = rectangle(frame, &format!("fill=\"#fff\" {}", stroke(Stroke::solid(arrow.stroke.colour, 0.5))));
    Some(with_hint(&arrow.hint, &(ground + &lines(&arrow.label, frame.top_left() + LABEL_PADDING))))
}

fn body(scene: &Scene) -> String {
    let link = |&(a, b): &(usize, usize)| format!("M{}L{}", pair(scene.cards[a].centre), pair(scene.cards[b].centre));
    let mut svg =
        format!("<path d=\"{}\" stroke=\"{LINK}\" fill=\"none\"/>\n", scene.links.iter().map(link).collect::<String>());
    svg.extend(scene.arrows.iter().map(arrow).chain(scene.arrows.iter().filter_map(leader)));
    svg.extend(scene.cards.iter().map(card).chain(scene.arrows.iter().filter_map(label)));
    svg
}

/// The legend in rows no wider than `width`, from the origin; and its height.
fn legend(entries: &[&(Sample, String)], width: f64) -> (String, f64) {
    let mut svg = String::new();
    let mut at = Point::default();
    for (sample, meaning) in entries {
        let lead = if matches!(sample, Sample::Mark(_)) { INDENT } else { SAMPLE_WIDTH + 4.0 };
        if at.x > 0.0 && at.x + lead + text::width(meaning, Style::Muted) > width {
            at = Point::new(0.0, at.y + LINE_HEIGHT + 2.0);
        }
        let middle = at + Point::new(0.0, LINE_HEIGHT / 2.0);
        let frame = Rect { centre: middle + Point::new(SAMPLE_WIDTH / 2.0, 0.0), size: Point::new(SAMPLE_WIDTH, 10.0) };
        svg += &match *sample {
            Sample::Mark(role) => mark(role, middle + TO_MARK),
            Sample::Arrow(own) => format!("<path d=\"M{}h{SAMPLE_WIDTH}\" {}/>", pair(middle), stroke(own)),
            Sample::Node(_, fill) => rectangle(frame, &format!("fill=\"{fill}\" stroke=\"{BORDER}\"")),
            Sample::Highlight => rectangle(frame, &format!("fill=\"{HIGHLIGHT}\"")),
            Sample::Border(own) => rectangle(frame, &format!("fill=\"none\" {}", stroke(own))),
        };
        let words = text::wrapped(meaning, ((width - lead) / FONT_SIZE) as usize * 3 / 2, Style::Muted);
        svg += &lines(&words, at + Point::new(lead, 0.0));
        at = at + text::extent(&words) + Point::new(lead + 12.0, -LINE_HEIGHT);
    }
    (svg, at.y + LINE_HEIGHT)
}

fn moved(to: Point, svg: &str) -> String {
    format!("<g transform=\"translate({})\">\n{svg}</g>\n", pair(to))
}

/// Panels of one network share their bounds, so that a node is at the same place in each.
pub fn common_bounds(scenes: &[Scene]) -> Rect {
    Rect::around(scenes.iter().map(Scene::bounds).flat_map(|own| [own.top_left(), own.bottom_right()]))
}

/// The entries of all `scenes`, each once, and in one order whichever scene has them.
fn legend_entries(scenes: &[Scene]) -> Vec<&(Sample, String)> {
    let mut seen = std::collections::BTreeSet::new();
    let all = scenes.iter().flat_map(|scene| &scene.legend);
    let mut entries: Vec<_> = all.filter(|(sample, meaning)| seen.insert((sample.place(), meaning))).collect();
    entries.sort_by_key(|(sample, _)| sample.place());
    entries
}

/// One panel for each scene, each under its title, and one legend for all. `all` holds every scene.
pub fn page(scenes: &[Scene], all: Rect) -> String {
    let columns = (all.size.x.max(LEAST_WIDTH) / BOLD_LETTER) as usize;
    let titles: Vec<_> = scenes.iter().map(|scene| text::wrapped(&scene.title, columns, Style::Bold)).collect();
    let heading = titles.iter().map(|title| text::extent(title)).fold(Point::default(), Point::max);
    let width = all.size.x.max(heading.x).max(LEAST_WIDTH);
    let is_stacked = all.size.x > WIDE.max(all.size.y);
    let mut svg = String::new();
    let mut corner = Point::new(MARGIN, MARGIN);
    let mut end = Point::default();
    for (at, (scene, title)) in scenes.iter().zip(&titles).enumerate() {
        let bounds = if scene.is_layered { scene.bounds() } else { all };
        if at > 0 {
            let (last_edge, gap, rule) = if is_stacked {
                (Point::new(MARGIN, end.y), Point::new(0.0, MARGIN), format!("h{width:.0}"))
            } else {
                (Point::new(end.x, MARGIN), Point::new(MARGIN, 0.0), format!("v{:.0}", end.y - MARGIN))
            };
            corner = last_edge + gap * 2.0;
            svg += &format!("<path d=\"M{}{rule}\" stroke=\"{BORDER}\"/>", pair(corner - gap));
        }
        let inside = corner + Point::new((width - bounds.size.x) / 2.0, heading.y + MARGIN);
        svg += &(lines(title, corner) + &moved(inside - bounds.top_left(), &body(scene)));
        end = end.max(Point::new(corner.x + width, inside.y + bounds.size.y));
    }
    let (legend, legend_height) = legend(&legend_entries(scenes), end.x - MARGIN);
    svg += &moved(Point::new(MARGIN, end.y + MARGIN), &legend);
    let width = (end.x + MARGIN).ceil();
    let height = (end.y + legend_height + 2.0 * MARGIN).ceil();
    let title = escape(&scenes.iter().map(|scene| scene.title.as_str()).collect::<Vec<_>>().join(" against "));
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
         role=\"img\" {FONT} font-size=\"{FONT_SIZE}\" fill=\"{INK}\"><title>{title}</title>\
         <rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{svg}</svg>\n"
    )
}
