//! Drawings for Graphviz. `neato -n` keeps the positions.

use super::{Drawing, FLOW_COLOUR, LINK_COLOUR, stroke_width};

/// Graphviz reads backslashes and character entities in a label.
fn quoted(text: &str) -> String {
    format!(
        "\"{}\"",
        text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace(char::is_control, " ")
    )
}

impl Drawing {
    pub fn to_dot(&self, title: &str) -> String {
        let node = |((name, x, y), node): (&(String, u16, u16), u32)| {
            let role = self.role(node);
            let shape = ["box", "ellipse", "diamond", "plaintext"][role as usize];
            format!(
                "  {node} [label={}, shape={shape}, color=\"{}\", pos=\"{x},{}\"];\n",
                quoted(name),
                role.colour(),
                1000 - y
            )
        };
        let links = self.links.iter().map(|(a, b)| format!("  {a} -> {b} [dir=none, color=\"{LINK_COLOUR}\"];\n"));
        let heaviest = self.heaviest_flow();
        let flow = |&(from, to, bytes): &(u32, u32, f32)| {
            format!(
                "  {from} -> {to} [color=\"{FLOW_COLOUR}\", penwidth={:.1}, label=\"{bytes} B/s\"];\n",
                stroke_width(bytes, heaviest)
            )
        };
        let lines: String =
            self.nodes.iter().zip(0..).map(node).chain(links).chain(self.flows.iter().map(flow)).collect();
        format!("digraph plan {{\n  label={};\n{lines}}}\n", quoted(title))
    }
}
