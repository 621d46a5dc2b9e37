//! `hearken suggest`

use anyhow::Result;

use crate::args::{EngineArgs, wrong_call};
use crate::input::Input;
use crate::output;
use crate::report::terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Suggest this many replies, up to 16
    #[arg(short, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..=16))]
    n: u8,
    /// Give feedback on this reply of your own
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    draft: Option<String>,
    /// Print one line of JSON for each conversation
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let options = args
        .engine
        .options(|options| options.candidates = Some(args.n.into()))?;
    if args
        .draft
        .as_ref()
        .is_some_and(|draft| draft.trim().is_empty())
    {
        return Err(wrong_call("--draft has no text"));
    }
    let conversations = args.input.read_with_text()?;
    let engine = args.engine.load()?;
    for (conversation, number) in conversations.iter().zip(1..) {
        let advice = engine.suggest(conversation, args.draft.as_deref(), &options)?;
        match args.json {
            true => output::json(&advice)?,
            false => output::line(&terminal::advice(&advice, number))?,
        }
    }
    Ok(())
}
