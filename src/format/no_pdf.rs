//! Stands in for `pdf` in a build without that feature.

use crate::error::{Error, InputError};

pub const IS_BUILT_IN: bool = false;

pub fn from_svg(_svg: &str) -> Result<Vec<u8>, Error> {
    Err(InputError::new("", "this build cannot write PDF; build streamgrid with its feature `pdf`, or ask for SVG")
        .into())
}
