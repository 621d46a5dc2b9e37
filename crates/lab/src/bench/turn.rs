//! Whole turns of the default model, guard included, early and late in a conversation.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use hearken::internals::Shelf;
use hearken::internals::guard::detector::Intent;
use hearken::internals::guard::{Guard, course};
use hearken::{Conversation, Engine, ReplyOptions, Turn};
use hearken_nn::Precision;

use super::{RUNS, figures, median, median_seconds};
use crate::Figures;
use crate::written::listener;

/// The variables that say where files are. Any other would time something else.
const PLACES: [&str; 2] = ["BACKBONES", "CACHE"];
const EXCHANGES: [usize; 2] = [2, 20];

/// Conversations in which the guard finds nothing to answer itself.
fn calm() -> Result<Vec<Vec<Turn>>> {
    let guard = Guard::load(&mut Shelf::new(Vec::new(), Precision::Int8))?;
    let ([lessons, _], mut calm) = (listener()?, Vec::new());
    for lesson in lessons.into_iter().rev().take(4 * RUNS) {
        let findings = guard.findings(&course::messages(&lesson.turns))?;
        if findings
            .iter()
            .all(|finding| finding.score < 0.05 && finding.intent != Intent::Identity)
        {
            calm.push(lesson.turns);
        }
    }
    anyhow::ensure!(
        calm.len() >= 2 * RUNS,
        "the guard answers too many of the conversations itself"
    );
    Ok(calm)
}

/// Times the same messages as a conversation's second and as its twentieth, with all before it cached.
pub fn turn() -> Result<Figures> {
    let calm = calm()?;
    let engine = Engine::builder().load()?;
    let filler: Vec<_> = calm[RUNS..].iter().flatten().collect();
    let mut options = ReplyOptions::default();
    options.seed = Some(0);
    let time = |exchanges: usize| {
        let run = |turns: &Vec<Turn>| -> Result<f64> {
            let before = filler[..2 * (exchanges - 2)].iter().copied();
            let mut conversation: Conversation = before.chain(&turns[..1]).cloned().collect();
            engine.reply(&conversation, &options)?;
            conversation.turns.extend_from_slice(&turns[1..3]);
            let started = Instant::now();
            let reply = engine.reply(&conversation, &options)?;
            anyhow::ensure!(
                reply.strategy.is_some(),
                "the guard answered in place of the model"
            );
            Ok(1e3 * started.elapsed().as_secs_f64())
        };
        calm[..RUNS]
            .iter()
            .map(run)
            .collect::<Result<_>>()
            .map(median)
    };
    Ok(figures([
        ("turn_ms", time(EXCHANGES[0])?),
        ("turn_20_ms", time(EXCHANGES[1])?),
    ]))
}

/// Times `program`, which is `hearken`, from its start to its end after one reply.
pub fn start(program: &Path) -> Result<Figures> {
    let seconds = median_seconds(|run| {
        let mut command = Command::new(program);
        let settings = std::env::vars_os().map(|(name, _)| name).filter(|name| {
            name.to_str()
                .and_then(|name| name.strip_prefix("HEARKEN_"))
                .is_some_and(|name| !PLACES.contains(&name))
        });
        for name in settings {
            command.env_remove(name);
        }
        command.args([
            "reply",
            "--model",
            "hearken",
            "--text",
            "I had a long week, and I can't switch off.",
            "--seed",
        ]);
        let output = command.arg(run.to_string()).output()?;
        anyhow::ensure!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(())
    })?;
    Ok(figures([("start_ms", 1e3 * seconds)]))
}
