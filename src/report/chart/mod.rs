//! Charts as SVG that stands alone, so that a figure can go straight into a paper.

pub mod cards;
pub mod dots;
mod figure;
mod legend;
mod lines;
pub mod panels;
mod scale;
mod style;
mod trace;

pub use figure::Figure;
pub use lines::{Chart, LAST_STAIR, staircase};
pub use scale::{Axis, Spacing, short};
pub use style::{Palette, Style};
pub use trace::{BOUND_DASHES, Trace};
