//! A reply and its reasons, as plain lines.

use hearken::{Exemplar, Knowledge, Reply, Risk, Strategy};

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
    if let Risk {
        category: Some(category),
        score,
        ..
    } = &reply.risk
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
