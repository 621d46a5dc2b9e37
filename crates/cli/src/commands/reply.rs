//! `hearken reply`

use anyhow::Result;
use hearken::internals::Setting;
use hearken::{Reply, Strategy};
use hearken_lab::progress::Bar;

use crate::args::EngineArgs;
use crate::input::Input;
use crate::{output, report};

/// Conversations that are answered before their replies are printed.
const CHUNK: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// question, restatement, reflection, self_disclosure (not for the default model), affirmation, suggestion, information or other [default: the model's choice]
    #[arg(long, value_name = "S")]
    strategy: Option<Strategy>,
    /// Write this many replies, and give all but one as alternatives [default: 1, and with --json the default model's other samples]
    #[arg(long, value_name = "N")]
    candidates: Option<usize>,
    /// Show each reply's strategy, the likeliest ones, and the knowledge behind it
    #[arg(long)]
    explain: bool,
    /// Print one line of JSON for each conversation
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let options = args.engine.options(|options| {
        options.strategy = args.strategy;
        options.candidates = args.candidates;
    })?;
    let conversations = args.input.read_with_text()?;
    let engine = args.engine.load()?;
    let bar = Bar::new("replying");
    let (mut done, mut shortened) = (0, 0);
    for chunk in conversations.chunks(CHUNK) {
        for reply in engine.reply_in(Setting::Conversation, chunk, &options)? {
            done += 1;
            shortened += usize::from(reply.turns_left_out > 0);
            let label = (conversations.len() > 1)
                .then(|| reply.id.clone().unwrap_or_else(|| done.to_string()));
            bar.suspend(|| print(args, &reply, label))?;
        }
        if done < conversations.len() {
            bar.count(done, conversations.len());
        }
    }
    drop(bar);
    if shortened > 0 {
        output::note(&format!(
            "note: the model had room for only part of {shortened} of {done} conversations"
        ));
    }
    Ok(())
}

fn print(args: &Args, reply: &Reply, label: Option<String>) -> Result<()> {
    if args.json {
        return output::json(reply);
    }
    let label = label.map(|label| format!("{label}: ")).unwrap_or_default();
    output::line(&format!(
        "{label}{}",
        report::reply::reply_text(&reply.text, reply.cut_off)
    ))?;
    if args.explain {
        output::line(&report::reply::explanation(reply))?;
    }
    let mut asked_for = reply
        .alternatives
        .iter()
        .filter(|_| args.candidates.is_some());
    asked_for.try_for_each(|other| {
        output::line(&format!(
            "  or: {}",
            report::reply::reply_text(&other.text, other.cut_off)
        ))
    })
}
