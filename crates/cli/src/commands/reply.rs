//! `hearken reply`

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use hearken::internals::Setting;
use hearken::{Conversation, Error, Reply, Strategy, Turn};
use hearken_dialogue::{ReadOptions, read_from, read_path};
use hearken_lab::progress::Bar;

use crate::args::EngineArgs;
use crate::output;

/// Conversations that are answered before their replies are printed.
const CHUNK: usize = 32;

#[derive(clap::Args)]
pub struct Args {
    /// JSON, JSON Lines, CSV, TSV or a transcript; - reads standard input
    #[arg(value_name = "FILE", required_unless_present = "text")]
    input: Option<PathBuf>,
    /// Reply to this one message instead of a file
    #[arg(long, value_name = "T", conflicts_with_all = ["input", "seeker"], allow_hyphen_values = true)]
    text: Option<String>,
    /// Who looks for support [default: by role, or the first to speak in a transcript]
    #[arg(long, value_name = "NAME")]
    seeker: Option<String>,
    /// question, restatement, reflection, self_disclosure, affirmation, suggestion, information or other [default: the model's choice]
    #[arg(long, value_name = "S")]
    strategy: Option<Strategy>,
    /// Write this many replies, and give all but one as alternatives [default: 1]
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

impl Args {
    /// What to call the input, and its conversations.
    fn read(&self) -> Result<(String, Vec<Conversation>)> {
        let options = ReadOptions {
            seeker: self.seeker.clone(),
        };
        Ok(match self.input.as_deref() {
            None => (
                "--text".into(),
                vec![self.text.iter().map(Turn::seeker).collect()],
            ),
            Some(path) if path == Path::new("-") => {
                let name = "standard input";
                (name.into(), read_from(std::io::stdin(), name, &options)?)
            }
            Some(path) => (path.display().to_string(), read_path(path, &options)?),
        })
    }
}

pub fn run(args: &Args) -> Result<()> {
    let options = args.engine.options(|options| {
        options.strategy = args.strategy;
        options.candidates = args.candidates;
    })?;
    let (name, conversations) = args.read()?;
    if let Some(index) = conversations
        .iter()
        .position(|conversation| !conversation.has_text())
    {
        bail!(
            "{name}: conversation {}: {}",
            index + 1,
            Error::EmptyConversation
        );
    }
    let engine = args.engine.builder().load()?;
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
            "note: the model had room for only the end of {shortened} of {done} conversations"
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
        output::reply_text(&reply.text, reply.cut_off)
    ))?;
    if args.explain {
        output::line(&output::explanation(reply))?;
    }
    reply.alternatives.iter().try_for_each(|other| {
        output::line(&format!(
            "  or: {}",
            output::reply_text(&other.text, other.cut_off)
        ))
    })
}
