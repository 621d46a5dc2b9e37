//! The shipped annotator, Emp-RFT and discriminator, on the figures that they have to keep.

use std::path::PathBuf;

use hearken::internals::annotate::Annotator;
use hearken::internals::emp_rft::Settings;
use hearken::internals::{Setting, Shelf};
use hearken::{Conversation, Emotion, Engine, Model, ReplyOptions, Turn};
use hearken_dialogue::protocol::{Corpus, Protocol, Split};
use hearken_lab::Precision;
use hearken_lab::eval::{annotator, evaluate};
use hearken_lab::sample::spread;

fn data() -> PathBuf {
    std::env::var_os("HEARKEN_DATA")
        .expect("HEARKEN_DATA names the data folder")
        .into()
}

fn engine(cp: bool) -> Engine {
    let settings = Settings {
        cp,
        ..Settings::default()
    };
    Engine::builder()
        .model(Model::EmpRft)
        .emp_rft(settings)
        .guarded(false)
        .load()
        .unwrap()
}

fn seeded() -> ReplyOptions {
    let mut options = ReplyOptions::default();
    options.seed = Some(0);
    options
}

#[test]
#[ignore = "needs HEARKEN_DATA and MiniLM"]
fn the_embedded_annotator_beats_its_baselines() {
    let model = Annotator::take(&mut Shelf::new(Vec::new(), Precision::Int8)).unwrap();
    let figures = annotator(&model, &data(), Split::Valid, Some(2000)).unwrap();
    assert!(figures["situation_accuracy"] > 50.0, "{figures:?}");
    assert!(
        figures["cause_recall3"] > figures["cause_recall3_rarest"] + 5.0,
        "{figures:?}"
    );
    for mechanism in ["reaction", "interpretation", "exploration"] {
        assert!(
            figures[&format!("{mechanism}_f1")] > figures[&format!("{mechanism}_f1_every_word")],
            "{figures:?}"
        );
    }
}

#[test]
#[ignore = "needs HEARKEN_DATA, bart-base and MiniLM"]
fn the_embedded_emp_rft_reads_its_context_and_is_steered() {
    let corpus = Corpus::load(&data(), Protocol::Ed, Split::Valid).unwrap();
    let (mut instances, steered) = (spread(&corpus.instances(), Some(128)), engine(true));
    let (rows, scores) = evaluate(&steered, &instances, &seeded(), true).unwrap();
    assert!(scores.ppl.unwrap() < 18.0, "{scores}");
    let (_, plain) = evaluate(&engine(false), &instances, &seeded(), false).unwrap();
    assert!(
        scores.more["keywords_said"] > plain.more["keywords_said"],
        "{scores}\n{plain}"
    );

    // A reply is the same alone as in a batch, but for rounding, which can tip a draw.
    let same = (instances.iter().zip(&rows).step_by(16)).filter(|(instance, row)| {
        let history: Conversation = instance.history.iter().cloned().collect();
        steered
            .reply_in(Setting::Evaluation, &[history], &seeded())
            .unwrap()[0]
            .text
            == row.reply
    });
    assert!(same.count() >= 4);

    let histories: Vec<_> = instances.iter().map(|instance| instance.history).collect();
    (instances.iter_mut().zip(histories.into_iter().rev()))
        .for_each(|(instance, history)| instance.history = history);
    let mut options = seeded();
    options.max_tokens = Some(1);
    let (_, shuffled) = evaluate(&steered, &instances, &options, true).unwrap();
    assert!(
        shuffled.ppl.unwrap() > 1.5 * scores.ppl.unwrap(),
        "{shuffled}"
    );
}

#[test]
#[ignore = "downloads bart-base and MiniLM"]
fn the_baselines_engine_analyses_too() {
    let engine = Engine::builder().model(Model::Baseline).load().unwrap();
    let conversation = Conversation::from_iter([Turn::seeker("I feel so alone since the move.")]);
    assert_eq!(
        engine.analyze(&conversation, None).unwrap().turns[0].emotion,
        Some(Emotion::Lonely)
    );
}

#[test]
#[ignore = "downloads bart-base and MiniLM"]
fn it_is_not_sorry_about_good_news() {
    let (mut options, news) = (seeded(), "I'm so happy that nobody in my family is ill.");
    options.candidates = Some(16);
    let reply = engine(true)
        .reply(&Conversation::from_iter([Turn::seeker(news)]), &options)
        .unwrap();
    assert!(
        reply.alternatives.len() > 8
            && reply
                .alternatives
                .iter()
                .all(|other| !other.text.contains("sorry"))
    );
}
