//! `hearken chat`

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use hearken::{Conversation, NOTICE, NOTICE_INTERVAL, Role, Turn};
use hearken_dialogue::{read_saved, to_saved_json};
use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor};

use crate::args::EngineArgs;
use crate::{output, report};

const YOU: &str = "You: ";
const HEARKEN: &str = "Hearken: ";
/// Turns that are shown again when a saved chat resumes.
const RECAP_TURNS: usize = 6;

#[derive(clap::Args)]
pub struct Args {
    /// Show each reply's strategy, the likeliest ones, and the knowledge behind it
    #[arg(long)]
    explain: bool,
    /// Keep the conversation in this file, and resume it if the file exists [default: keep nothing]
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    #[command(flatten)]
    engine: EngineArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let options = args.engine.options(|_| {})?;
    let mut conversation = args
        .save
        .as_deref()
        .map(open)
        .transpose()?
        .unwrap_or_default();
    let engine = args.engine.load()?;
    let mut on_disk = conversation.clone();
    let mut save = |conversation: &Conversation| match &args.save {
        Some(path) => save(path, conversation, &mut on_disk).context("the chat could not be saved"),
        None => Ok(()),
    };
    // A file that cannot be written is better found out before anything is said.
    save(&conversation)?;

    output::note(&format!(
        "{NOTICE}\n\nType /quit or press Ctrl-D to leave.\n"
    ));
    recap(&conversation)?;
    let mut editor = DefaultEditor::with_config(Config::builder().auto_add_history(true).build())?;
    let (mut told_of_limit, mut noticed) = (false, SystemTime::now());
    while let Some(text) = next_message(&mut editor)? {
        conversation.push(Turn::seeker(text));
        // Whatever becomes of the file, the message may need a referral.
        let heard = save(&conversation);
        if notice_is_due(&mut noticed, SystemTime::now()) {
            output::note(&format!("({NOTICE} This may be a good time for a break.)"));
        }
        let reply = match engine.reply(&conversation, &options) {
            Err(hearken::Error::Voice(cause)) => {
                heard?;
                output::note(&format!(
                    "(No reply came: {cause}. Your message is kept; write again to retry.)"
                ));
                continue;
            }
            reply => reply?,
        };
        if reply.last_turn_cut {
            output::note("(That was longer than this model can read, so it saw only part of it.)");
        } else if reply.turns_left_out > 0 && !std::mem::replace(&mut told_of_limit, true) {
            output::note("(From here on, this model no longer sees all of the conversation.)");
        }
        let mut turn = Turn::supporter(&reply.text);
        turn.strategy = reply.strategy;
        conversation.push(turn);
        let saved = save(&conversation);
        output::line(&format!(
            "{HEARKEN}{}",
            report::reply::reply_text(&reply.text, reply.cut_off)
        ))?;
        if args.explain {
            output::line(&report::reply::explanation(&reply))?;
        }
        saved?;
    }
    Ok(())
}

/// Whether the notice that was `last` shown is to be shown `now`. The wall clock counts the time
/// that a laptop slept.
fn notice_is_due(last: &mut SystemTime, now: SystemTime) -> bool {
    let due = !now
        .duration_since(*last)
        .is_ok_and(|passed| passed < NOTICE_INTERVAL);
    if due {
        *last = now;
    }
    due
}

/// `None` when the person leaves.
fn next_message(editor: &mut DefaultEditor) -> Result<Option<String>> {
    loop {
        match editor.readline(YOU).as_deref().map(str::trim) {
            Ok("") => {}
            Ok("/quit" | "/exit") | Err(ReadlineError::Eof | ReadlineError::Interrupted) => {
                return Ok(None);
            }
            Ok(text) => return Ok(Some(text.to_owned())),
            Err(cause) => bail!("standard input: {cause}"),
        }
    }
}

fn recap(conversation: &Conversation) -> Result<()> {
    let earlier = conversation.turns.len().saturating_sub(RECAP_TURNS);
    if earlier > 0 {
        output::note(&format!(
            "(Resuming. The file also has {earlier} earlier turns.)"
        ));
    }
    conversation.turns[earlier..].iter().try_for_each(|turn| {
        output::line(&format!(
            "{}{}",
            if turn.role == Role::Seeker {
                YOU
            } else {
                HEARKEN
            },
            turn.text
        ))
    })
}

fn open(path: &Path) -> Result<Conversation> {
    match read_saved(path) {
        Err(error) if error.is_not_found() => Ok(Conversation::new()),
        other => Ok(other?),
    }
}

/// Replaces the file if it still holds `on_disk`, so that two chats cannot erase each other.
fn save(path: &Path, conversation: &Conversation, on_disk: &mut Conversation) -> Result<()> {
    ensure!(
        !path.exists() || open(path)? == *on_disk,
        "{}: another program has changed it; start again to resume from there",
        path.display()
    );
    hearken_files::write_private(path, to_saved_json(conversation).as_bytes())?;
    on_disk.clone_from(conversation);
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_notice_comes_again_every_three_hours() {
        let mut last = SystemTime::UNIX_EPOCH;
        let due = [179, 180, 181, 359, 900].map(|minutes| {
            notice_is_due(
                &mut last,
                SystemTime::UNIX_EPOCH + Duration::from_mins(minutes),
            )
        });
        assert_eq!(due, [false, true, false, false, true]);
    }
}
