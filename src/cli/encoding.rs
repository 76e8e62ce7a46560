use crate::format::file::{self, NamedEncoding};

#[derive(clap::Args)]
pub struct Arguments {
    /// The encoding of your text files, such as windows-1252, or of one of them [default: UTF-8, or what a byte-order mark says]
    #[arg(long, global = true, value_name = "[FILE=]NAME", display_order = 900)]
    encoding: Vec<NamedEncoding>,
}

impl Arguments {
    pub fn apply(self) {
        file::use_encodings(self.encoding);
    }
}
