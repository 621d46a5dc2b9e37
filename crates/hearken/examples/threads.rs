//! One engine, shared by several people: `cargo run --release --example threads`.

use hearken::{Conversation, Engine, Error, ReplyOptions, Turn};

fn main() -> Result<(), Error> {
    let engine = Engine::builder().load()?;
    let answer = |text: &str| {
        engine.reply(
            &Conversation::from_iter([Turn::seeker(text)]),
            &ReplyOptions::default(),
        )
    };
    std::thread::scope(|scope| {
        let threads = ["I got the flat!", "My cat has been missing since Sunday."]
            .map(|text| scope.spawn(move || answer(text)));
        for thread in threads {
            println!(
                "{}",
                thread.join().expect("the engine does not panic")?.text
            );
        }
        Ok(())
    })
}
