//! An analysis, and advice, as plain lines.

use hearken::{Advice, Analysis};

use super::reply::{likeliest, one_line};
use super::{course, feeling, mechanisms, remarks, title, warning};

/// The conversation that has this `number`, after a blank line unless it is the first.
pub fn view(analysis: &Analysis, number: usize) -> String {
    let gap = if number > 1 { "\n" } else { "" };
    let mut lines = vec![format!("{gap}{}", one_line(&title(analysis, number)))];
    for (turn, place) in analysis.turns.iter().zip(1..) {
        let causes =
            (!turn.causes.is_empty()).then(|| format!("causes: {}", turn.causes.join(", ")));
        let found: Vec<_> = [feeling(turn)]
            .into_iter()
            .chain(causes)
            .chain(remarks(turn))
            .collect();
        lines.push(format!(
            "{place:>3} {:<9}  {}",
            turn.role,
            one_line(&turn.text)
        ));
        lines.push(format!("{:15}[{}]", "", found.join("; ")));
    }
    lines.push(course(analysis));
    lines.extend(warning(analysis));
    lines.join("\n")
}

/// The same, and then what a supporter could say.
pub fn advice(advice: &Advice, number: usize) -> String {
    let mut lines = vec![view(&advice.analysis, number), String::new()];
    if !advice.strategies.is_empty() {
        lines.push(format!("Likeliest next: {}", likeliest(&advice.strategies)));
    }
    lines.push(match advice.suggestions.is_empty() {
        true => "Hearken reads only English, so it can neither suggest a reply nor judge the risk."
            .into(),
        false => "Suggested by an AI, for you to check and edit:".into(),
    });
    for (suggestion, place) in advice.suggestions.iter().zip(1..) {
        lines.push(format!(
            "{place:>3} {:<11}  {}",
            suggestion.strategy,
            one_line(&suggestion.text)
        ));
    }
    if let Some(feedback) = &advice.feedback {
        let levels = mechanisms(feedback.empathy).map(|(name, level)| {
            format!("{} {name}", ["no", "weak", "strong"][usize::from(level)])
        });
        lines.push(format!(
            "\nYour draft: {}; {}.",
            feedback.strategy,
            levels.join(", ")
        ));
        lines.extend(feedback.tips.iter().map(|tip| format!("  - {tip}")));
    }
    lines.join("\n")
}
