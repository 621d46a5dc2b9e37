//! `hearken serve`

use anyhow::Result;

use crate::args::EngineArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    settings: hearken_server::Settings,
    #[command(flatten)]
    engine: EngineArgs,
}

pub fn run(args: &Args) -> Result<()> {
    // The server's locale says nothing of where a caller is.
    let options = args
        .engine
        .options(|options| options.country = args.engine.country.given)?;
    hearken_server::serve(&args.settings, options, || args.engine.load())
}
