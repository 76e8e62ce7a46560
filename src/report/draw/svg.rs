//! Drawings as SVG that stands alone.

use super::{Drawing, FLOW_COLOUR, LINK_COLOUR, Role, stroke_width};
use crate::format::markup::{FONT, escape, shortened};

const SIDE: f32 = 400.0;
const MARGIN: f32 = 30.0;
/// In a larger network, only the nodes that do something are named; in a much larger one, none.
const ALL_NAMED: usize = 40;
const SOME_NAMED: usize = 120;

impl Drawing {
    fn position(&self, node: u32) -> Option<[f32; 2]> {
        let &(_, x, y) = self.nodes.get(node as usize)?;
        Some([x, y].map(|it| MARGIN + f32::from(it) * (SIDE - 2.0 * MARGIN) / 1000.0))
    }

    /// A slightly bent arrow, so that flows in both directions stay apart.
    fn arrow(&self, &(from, to, bytes): &(u32, u32, f32), heaviest: f32) -> Option<String> {
        let ([x, y], [end_x, end_y], width) = (self.position(from)?, self.position(to)?, stroke_width(bytes, heaviest));
        let (bend_x, bend_y) = ((x + end_x) / 2.0 - 0.09 * (end_y - y), (y + end_y) / 2.0 + 0.09 * (end_x - x));
        let length = (end_x - bend_x).hypot(end_y - bend_y).max(1e-3);
        let (along_x, along_y, head) =
            ((end_x - bend_x) / length, (end_y - bend_y) / length, (4.0 + 1.2 * width).min(length));
        let (tip_x, tip_y) = (end_x - 4.0 * along_x, end_y - 4.0 * along_y);
        let (base_x, base_y, wing_x, wing_y) =
            (tip_x - head * along_x, tip_y - head * along_y, 0.5 * head * along_y, -0.5 * head * along_x);
        Some(format!(
            "<path d=\"M{x:.0} {y:.0}Q{bend_x:.0} {bend_y:.0} {base_x:.1} {base_y:.1}\" fill=\"none\" stroke-width=\"{width:.1}\"/>\
             <path d=\"M{tip_x:.1} {tip_y:.1}L{:.1} {:.1}L{:.1} {:.1}z\" stroke=\"none\"/>",
            base_x + wing_x,
            base_y + wing_y,
            base_x - wing_x,
            base_y - wing_y
        ))
    }

    /// A flow of `heaviest` bytes a second gets the widest stroke.
    pub fn to_svg(&self, title: &str, heaviest: f32) -> String {
        let link = |&(a, b): &(u32, u32)| {
            self.position(a)
                .zip(self.position(b))
                .map(|(a, b)| format!("M{:.0} {:.0}L{:.0} {:.0}", a[0], a[1], b[0], b[1]))
        };
        let links: String = self.links.iter().filter_map(link).collect();
        let flows: String = self.flows.iter().filter_map(|flow| self.arrow(flow, heaviest)).collect();
        let (mut marks, mut names) = (String::new(), String::new());
        for (node, [x, y]) in (0..self.nodes.len() as u32).filter_map(|node| Some((node, self.position(node)?))) {
            let (role, count) = (self.role(node), self.nodes.len());
            marks += &mark(role, x, y);
            if count <= ALL_NAMED || (role != Role::Plain && count <= SOME_NAMED) {
                names += &format!(
                    "<text x=\"{x:.0}\" y=\"{:.0}\">{}</text>",
                    y - 7.0,
                    escape(&shortened(&self.nodes[node as usize].0, 18))
                );
            }
        }
        let key =
            [(Role::Source, "source", 40.0), (Role::Sink, "query", 120.0), (Role::Host, "view or operator", 195.0)]
                .map(|(role, name, x)| {
                    mark(role, x, SIDE - 9.0) + &format!("<text x=\"{}\" y=\"{}\">{name}</text>", x + 9.0, SIDE - 5.0)
                });
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{SIDE}\" height=\"{SIDE}\" viewBox=\"0 0 {SIDE} {SIDE}\" role=\"img\" \
             {FONT} font-size=\"11\" fill=\"#1c2430\"><title>{}</title><rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\
             <text x=\"6\" y=\"13\" font-size=\"12\" font-weight=\"bold\">{}</text><path d=\"{links}\" stroke=\"{LINK_COLOUR}\" fill=\"none\"/>\
             <g stroke=\"{FLOW_COLOUR}\" fill=\"{FLOW_COLOUR}\" opacity=\"0.8\">{flows}</g>{marks}\
             <g text-anchor=\"middle\" font-size=\"9\">{names}</g>{}</svg>\n",
            escape(title),
            escape(&shortened(title, 60)),
            key.concat()
        )
    }
}

fn mark(role: Role, x: f32, y: f32) -> String {
    let shape = ["m-4.5-4.5h9v9h-9z", "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0z", "m0-5l5 5l-5 5l-5-5z", "m-2-2h4v4h-4z"]
        [role as usize];
    format!("<path d=\"M{x:.0} {y:.0}{shape}\" fill=\"{}\"/>", role.colour())
}
