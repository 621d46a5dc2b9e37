//! Replies and analyses, for people to read.

mod chart;
pub mod html;
pub mod reply;
pub mod terminal;

use hearken::internals::annotate::LEAST_PROBABILITY;
use hearken::{Analysis, Empathy, Role, Shift, TurnAnalysis};

fn title(analysis: &Analysis, number: usize) -> String {
    format!(
        "Conversation {}",
        analysis.id.clone().unwrap_or_else(|| number.to_string())
    )
}

fn feeling(turn: &TurnAnalysis) -> String {
    match turn.emotion {
        Some(emotion) => format!("{emotion} {:.0}%", 100.0 * turn.probability),
        None if turn.probability < LEAST_PROBABILITY => "no clear emotion".into(),
        None => "no emotion".into(),
    }
}

fn mechanisms(empathy: Empathy) -> [(&'static str, u8); 3] {
    [
        ("reaction", empathy.reaction),
        ("interpretation", empathy.interpretation),
        ("exploration", empathy.exploration),
    ]
}

/// What there is to say about a turn beside its feeling.
fn remarks(turn: &TurnAnalysis) -> Vec<String> {
    let shift = |Shift {
                     from,
                     to,
                     valence_change,
                     ..
                 }| {
        if from == to {
            format!("still {to}")
        } else {
            format!("from {from} ({valence_change:+.1})")
        }
    };
    let levels = turn.empathy.into_iter().flat_map(mechanisms);
    let shown = levels
        .filter(|&(_, level)| level > 0)
        .map(|(name, level)| format!("{} {name}", if level > 1 { "strong" } else { "weak" }));
    let strategy = turn
        .strategy
        .map(|strategy| format!("strategy: {strategy}"));
    turn.shift
        .map(shift)
        .into_iter()
        .chain(strategy)
        .chain(shown)
        .collect()
}

/// A warning and who can help, if the conversation ends with the alarm up or in another language.
fn warning(analysis: &Analysis) -> Option<String> {
    let resources: Vec<_> = analysis
        .risk
        .resources
        .iter()
        .map(ToString::to_string)
        .collect();
    let warning = match analysis.risk.category {
        Some(category) => format!(
            "Someone may be in danger ({}).",
            category.name().replace('_', " ")
        ),
        None if resources.is_empty() => return None,
        None => "The last message is not in English, so danger in it cannot be seen.".into(),
    };
    Some(format!("{warning} {}", resources.join("; ")))
}

/// The seeker's first and last feelings.
fn course(analysis: &Analysis) -> String {
    let own = analysis
        .turns
        .iter()
        .filter(|turn| turn.role == Role::Seeker);
    match own.filter_map(|turn| turn.emotion).collect::<Vec<_>>()[..] {
        [] => "The seeker shows no feeling.".into(),
        [only] => format!("The seeker seems {only}."),
        [first, .., last] => format!("The seeker seems {first} at first, and {last} in the end."),
    }
}
