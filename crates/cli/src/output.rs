//! Results go to standard output and everything else to standard error, always as plain text.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Result;
use hearken::{Exemplar, Knowledge, Reply, Risk, Strategy};
use hearken_dialogue::printable;
pub use hearken_lab::progress::note;
use serde::Serialize;

/// Prints a result.
pub fn line(text: &str) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", printable(text))?)
}

/// Prints a result as one line of JSON.
pub fn json(value: &impl Serialize) -> Result<()> {
    // serde_json leaves some characters that a terminal acts on as they are.
    let escape = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.to_string(),
    };
    line(
        &serde_json::to_string(value)?
            .chars()
            .map(escape)
            .collect::<String>(),
    )
}

/// Prints a result for a program or for a person.
pub fn report(value: &(impl Serialize + Display), as_json: bool) -> Result<()> {
    if as_json {
        json(value)
    } else {
        line(&value.to_string())
    }
}

/// Prints measurements for a program or for a person.
pub fn figures(figures: &hearken_lab::Figures, as_json: bool) -> Result<()> {
    if as_json {
        return json(figures);
    }
    let width = figures.keys().map(String::len).max().unwrap_or_default();
    figures
        .iter()
        .try_for_each(|(name, value)| line(&format!("{name:<width$}{value:>10.2}")))
}

/// A reply's text, marked if it was cut off.
pub fn reply_text(text: &str, cut_off: bool) -> String {
    format!("{text}{}", if cut_off { " [cut off]" } else { "" })
}

/// A stored reply on one line, with its identifier, strategy and source.
pub fn exemplar(exemplar: &Exemplar) -> String {
    let Exemplar {
        text,
        strategy,
        source,
        res_id,
        ..
    } = exemplar;
    format!(
        "{res_id:?} {} ({strategy}, {})",
        one_line(text),
        one_line(source)
    )
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A line for each thing that was retrieved or inferred.
fn knowledge(knowledge: &Knowledge) -> String {
    let exemplars = knowledge
        .exemplars
        .iter()
        .map(|found| ("exemplar", Some(exemplar(found))));
    let list = |texts: &[String]| (!texts.is_empty()).then(|| texts.join("; "));
    let inferences = knowledge
        .commonsense
        .by_relation()
        .map(|(relation, texts)| (relation, list(texts)));
    let rest = [
        ("stressor", knowledge.stressor.clone()),
        ("its usual feeling", knowledge.affective_state.clone()),
        ("graph's response", knowledge.graph_response.clone()),
        ("sources", list(&knowledge.sources)),
    ];
    let first = [
        (
            "feeling",
            knowledge.emotion.map(|emotion| emotion.to_string()),
        ),
        (
            "shift",
            knowledge
                .shift
                .map(|shift| format!("from {} ({:+.1})", shift.from, shift.valence_change)),
        ),
        ("its causes", list(&knowledge.causes)),
        (
            "reply's feeling",
            knowledge.next_emotion.map(|emotion| emotion.to_string()),
        ),
        ("keywords", list(&knowledge.keywords)),
        (
            "ResID",
            knowledge.res_id.as_ref().map(|id| format!("{id:?}")),
        ),
    ];
    let parts = first
        .into_iter()
        .chain(exemplars)
        .chain(inferences)
        .chain(rest);
    parts
        .filter_map(|(name, text)| Some(format!("\n  [{name}: {}]", one_line(&text?))))
        .collect()
}

/// The first three, with their probabilities.
pub fn likeliest(strategies: &[(Strategy, f32)]) -> String {
    let each = strategies
        .iter()
        .take(3)
        .map(|(strategy, probability)| format!("{strategy} {:.0}%", 100.0 * probability));
    each.collect::<Vec<_>>().join(", ")
}

/// The reasons for a reply.
pub fn explanation(reply: &Reply) -> String {
    if let Some(Risk {
        category: Some(category),
        score,
        ..
    }) = &reply.risk
    {
        return format!("  [a fixed reply; risk: {category}, score {score:.2}]");
    }
    if reply.strategies.is_empty() {
        let found = knowledge(&reply.knowledge);
        return found
            .strip_prefix('\n')
            .unwrap_or("  [a fixed reply]")
            .into();
    }
    let strategy = reply.strategy.map_or("none", |strategy| strategy.name());
    format!(
        "  [strategy: {strategy}; likeliest: {}]{}",
        likeliest(&reply.strategies),
        knowledge(&reply.knowledge)
    )
}
