//! Helps a human supporter: `cargo run --release --example assist`.

use hearken::{Conversation, Engine, ReplyOptions, Turn};

fn main() -> Result<(), hearken::Error> {
    let conversation = Conversation::from_iter([
        Turn::seeker("I was so proud when I opened the bakery."),
        Turn::supporter("How is it going?"),
        Turn::seeker("Badly. I'm scared I can't pay the rent in March."),
    ]);
    let mut options = ReplyOptions::default();
    options.country = Some("GB".parse()?);
    let advice = Engine::builder().load()?.suggest(
        &conversation,
        Some("Have you tried advertising?"),
        &options,
    )?;

    for turn in &advice.analysis.turns {
        println!(
            "{}: {:?}, because of {:?}",
            turn.role, turn.emotion, turn.causes
        );
    }
    advice
        .analysis
        .risk
        .resources
        .iter()
        .for_each(|helpline| println!("{helpline}"));
    for suggestion in &advice.suggestions {
        println!("{}: {}", suggestion.strategy, suggestion.text);
    }
    advice
        .feedback
        .iter()
        .flat_map(|feedback| &feedback.tips)
        .for_each(|tip| println!("{tip}"));
    Ok(())
}
