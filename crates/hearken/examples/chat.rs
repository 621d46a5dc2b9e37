//! The smallest chat: `cargo run --release --example chat`.

use hearken::{Conversation, Engine, NOTICE, ReplyOptions, Turn};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let engine = Engine::builder().load()?;
    let mut conversation = Conversation::new();
    println!("{NOTICE}");
    for line in std::io::stdin().lines() {
        let line = line?;
        if line.trim().is_empty() {
            continue;
        }
        conversation.push(Turn::seeker(line));
        let reply = engine.reply(&conversation, &ReplyOptions::default())?;
        println!("{}", reply.text);
        // The guard works out its state from the replies, so they go back in as they are.
        let mut turn = Turn::supporter(reply.text);
        turn.strategy = reply.strategy;
        conversation.push(turn);
    }
    Ok(())
}
