//! `hearken completions`

use anyhow::Result;
use clap::CommandFactory;

#[derive(clap::Args)]
pub struct Args {
    /// The shell to print a script for
    shell: clap_complete::Shell,
}

pub fn run(args: &Args) -> Result<()> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(
        args.shell,
        &mut crate::Cli::command(),
        "hearken",
        &mut script,
    );
    crate::output::line(&String::from_utf8(script)?)
}
