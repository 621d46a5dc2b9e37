//! Who to call. Each row of `library/helplines.tsv` names the pages that it was checked against.

use std::collections::BTreeSet;

use crate::{Country, Resource, RiskCategory};

const TABLE: &str = include_str!("../../../../library/helplines.tsv");

/// A country's lines of one kind: `emergency`, `crisis` or `abuse`.
fn lines(country: &str, kind: &str) -> Vec<Resource> {
    let own = |line: &str| {
        let fields: Vec<_> = line.split('\t').collect();
        let field = |index: usize| Some(fields[index].to_owned()).filter(|text| !text.is_empty());
        (fields[..2] == [country, kind]).then(|| Resource {
            name: fields[2].into(),
            phone: field(3),
            text: field(4),
            url: field(5),
        })
    };
    TABLE.lines().filter_map(own).collect()
}

/// Those that have lines of their own.
pub fn countries() -> BTreeSet<Country> {
    let codes = TABLE
        .lines()
        .skip(1)
        .filter_map(|line| line.split('\t').next());
    codes.filter_map(|code| code.parse().ok()).collect()
}

/// The lines of `country` that suit a danger, and then an international directory.
pub fn resources(category: Option<RiskCategory>, country: Option<Country>) -> Vec<Resource> {
    let country = country
        .map(|country| country.to_string())
        .unwrap_or_default();
    let kinds: &[_] = match category {
        Some(RiskCategory::Medical | RiskCategory::HarmToOthers) => &["emergency", "crisis"],
        Some(RiskCategory::Abuse) => &["abuse", "crisis", "emergency"],
        _ => &["crisis", "emergency"],
    };
    let directory = Resource {
        name: "Free helplines in any country".into(),
        phone: None,
        text: None,
        url: Some("https://findahelpline.com".into()),
    };
    kinds
        .iter()
        .flat_map(|kind| lines(&country, kind))
        .chain([directory])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_has_a_number_a_source_and_an_emergency_number_beside_it() {
        for row in TABLE.lines().skip(1) {
            let [country, kind, _, phone, text, _, source] =
                row.split('\t').collect::<Vec<_>>()[..]
            else {
                panic!("{row}");
            };
            assert_eq!(country.parse::<Country>().unwrap().to_string(), country);
            assert!(
                ["emergency", "crisis", "abuse"].contains(&kind) && source.starts_with("http"),
                "{row}"
            );
            assert!(
                !(phone.is_empty() && text.is_empty() || lines(country, "emergency").is_empty()),
                "{row}"
            );
        }
    }

    #[test]
    fn the_first_line_suits_the_danger_and_the_country() {
        let first = |category, country: &str| {
            resources(Some(category), country.parse().ok())[0].to_string()
        };
        assert_eq!(
            first(RiskCategory::Suicide, "gb"),
            "Samaritans: call 116 123"
        );
        assert_eq!(
            first(RiskCategory::Medical, "US"),
            "Emergency services: call 911"
        );
        assert!(first(RiskCategory::Abuse, "US").contains("1-800-799-7233"));
        for unknown in ["AQ", ""] {
            assert!(first(RiskCategory::Suicide, unknown).ends_with(": https://findahelpline.com"));
        }
    }
}
