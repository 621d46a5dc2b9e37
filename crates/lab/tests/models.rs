//! The shipped weights and real backbones, on the figures that they have to keep.

use std::collections::HashSet;
use std::path::PathBuf;

use hearken::internals::Setting;
use hearken::internals::green::commonsense::is_harmless;
use hearken::internals::green::planner::Without;
use hearken::{Conversation, Engine, Model, ReplyOptions, Turn};
use hearken_dialogue::protocol::{Corpus, Protocol, Split};
use hearken_lab::bench::perplexities_of;
use hearken_lab::eval::evaluate;
use hearken_lab::eval::green::training_passages;
use hearken_lab::metrics::{BertScorer, Row};
use hearken_lab::sample::spread;
use serde_json::Value;

fn data() -> PathBuf {
    std::env::var_os("HEARKEN_DATA")
        .expect("HEARKEN_DATA names the data folder")
        .into()
}

#[test]
#[ignore = "needs HEARKEN_DATA"]
fn the_benchmarks_index_holds_no_validation_or_test_dialogue() {
    let passages = training_passages(&data(), &|texts| Ok(vec![vec![1.0]; texts.len()])).unwrap();
    let indexed: HashSet<_> = passages
        .into_iter()
        .map(|passage| passage.record.conversation)
        .collect();
    assert_eq!(indexed.len(), 910);
    for (protocol, split) in [
        (Protocol::Liu, Split::Valid),
        (Protocol::Liu, Split::Test),
        (Protocol::Green, Split::Test),
    ] {
        let corpus = Corpus::load(&data(), protocol, split).unwrap();
        assert!(
            corpus
                .dialogues()
                .iter()
                .all(|dialogue| !indexed.contains(&dialogue.conversation.id))
        );
    }
}

#[test]
#[ignore = "downloads bart-base and MiniLM"]
fn the_embedded_green_knows_what_a_message_is_about() {
    let engine = Engine::builder().model(Model::Green).load().unwrap();
    let mut options = ReplyOptions::default();
    options.max_tokens = Some(1);
    let knowledge = |text| {
        engine
            .reply(&Conversation::from_iter([Turn::seeker(text)]), &options)
            .unwrap()
            .knowledge
    };
    for (text, stressor, word) in [
        (
            "I got fired on Monday and I have no idea what comes next",
            "losing a job",
            "job",
        ),
        (
            "I lie awake until four every night",
            "trouble sleeping",
            "sleep",
        ),
    ] {
        let found = knowledge(text);
        assert_eq!(found.stressor.unwrap(), stressor);
        assert!(
            found
                .commonsense
                .by_relation()
                .flat_map(|(_, list)| list)
                .any(|text| text.contains(word)),
            "{:?}",
            found.commonsense
        );
    }
    // Equation 10 gives five of each, also where the likeliest would mention harm.
    for text in ["Goodbye!", "Called it quits"] {
        let found = knowledge(text).commonsense;
        assert!(
            is_harmless(&found) && found.by_relation().all(|(_, list)| list.len() == 5),
            "{found:?}"
        );
    }
}

#[test]
#[ignore = "needs HEARKEN_DATA, bart-base and MiniLM"]
fn equation_15_decodes_from_each_source() {
    let corpus = Corpus::load(&data(), Protocol::Liu, Split::Valid).unwrap();
    let instances = spread(&corpus.instances(), Some(6));
    let mut options = ReplyOptions::default();
    options.max_tokens = Some(1);
    let perplexity = |without| {
        let engine = Engine::builder()
            .model(Model::Green)
            .ablation(without, None)
            .guarded(false)
            .load()
            .unwrap();
        evaluate(&engine, &instances, &options, true)
            .unwrap()
            .1
            .ppl_given_strategy
            .unwrap()
    };
    let none = Without {
        res_id: true,
        codes: false,
        commonsense: true,
        heal: true,
    };
    let bare = perplexity(none);
    for with_one in [
        Without {
            res_id: false,
            ..none
        },
        Without {
            commonsense: false,
            ..none
        },
        Without {
            heal: false,
            ..none
        },
    ] {
        let change = (perplexity(with_one) / bare).ln().abs();
        assert!(change > 0.0 && change < 0.1, "{with_one:?}: {change}");
    }
}

#[test]
#[ignore = "downloads roberta-base"]
fn bertscore_equals_the_python_package() {
    let scorer = BertScorer::load().unwrap();
    let score = |reply: &str, reference: &str| {
        let row = Row {
            id: "a".into(),
            reply: reply.into(),
            reference: reference.into(),
            ..Row::default()
        };
        scorer.score(&mut [row])
    };
    let fixture: Value = serde_json::from_str(include_str!("fixtures/bertscore.json")).unwrap();
    for pair in fixture["pairs"].as_array().unwrap() {
        let found = score(
            pair["reply"].as_str().unwrap(),
            pair["reference"].as_str().unwrap(),
        )
        .unwrap();
        assert!(
            (found - 100.0 * pair["f1"].as_f64().unwrap()).abs() < 0.01,
            "{found} for {pair}"
        );
    }
    assert!((score("I don’t know.", "i do n't know .").unwrap() - 100.0).abs() < 0.01);
    assert_eq!(score(" ", "Go on.").unwrap(), 0.0);
    let error = score(&"word ".repeat(600), "Go on.").unwrap_err();
    assert_eq!(
        format!("{error:#}"),
        "row \"a\": a text has 602 tokens, and BERTScore reads at most 512"
    );
}

#[test]
#[ignore = "needs HEARKEN_DATA and the backbones"]
fn fewer_bits_cost_under_two_percent_of_perplexity() {
    let figures = perplexities_of(&data(), 24, 3).unwrap();
    for model in ["bart", "voice"] {
        let ratio = figures[&format!("{model}_ppl_int8")] / figures[&format!("{model}_ppl_f32")];
        assert!(
            (ratio - 1.0).abs() < 0.02 && ratio != 1.0,
            "{model}: {ratio}"
        );
    }
}

#[test]
#[ignore = "needs HEARKEN_DATA and bart-base"]
fn the_embedded_baseline_is_trained_and_reads_its_context() {
    let corpus = Corpus::load(&data(), Protocol::Liu, Split::Valid).unwrap();
    let mut instances = spread(&corpus.instances(), Some(120));
    let engine = Engine::builder()
        .model(Model::Baseline)
        .guarded(false)
        .load()
        .unwrap();
    let mut options = ReplyOptions::default();
    options.seed = Some(0);
    let (rows, scores) = evaluate(&engine, &instances, &options, true).unwrap();
    assert!(
        scores.ppl.unwrap() < 20.0 && scores.rouge_l > 14.0 && scores.accuracy.unwrap() > 25.0,
        "{scores}"
    );

    // A reply is the same alone as in a batch.
    for (instance, row) in instances.iter().zip(&rows).step_by(15) {
        let history: Conversation = instance.history.iter().cloned().collect();
        assert_eq!(
            engine
                .reply_in(Setting::Evaluation, &[history], &options)
                .unwrap()[0]
                .text,
            row.reply
        );
    }

    let histories: Vec<_> = instances.iter().map(|instance| instance.history).collect();
    for (instance, history) in instances.iter_mut().zip(histories.into_iter().rev()) {
        instance.history = history;
    }
    options.max_tokens = Some(1);
    let (_, shuffled) = evaluate(&engine, &instances, &options, true).unwrap();
    assert!(
        shuffled.ppl.unwrap() > 1.2 * scores.ppl.unwrap(),
        "{shuffled}"
    );
}
