//! The lines of a JSON Lines file.

/// Each line that is not blank, with its number from 1.
pub(crate) fn numbered(text: &str) -> impl Iterator<Item = (&str, usize)> {
    text.lines()
        // Joining files leaves a byte-order mark at the start of each part.
        .map(|line| line.trim_start_matches('\u{feff}'))
        .zip(1..)
        .filter(|(line, _)| !line.trim().is_empty())
}

#[cfg(test)]
mod tests {
    #[test]
    fn blank_lines_count_and_marks_go() {
        let lines: Vec<_> = super::numbered("{}\r\n \n\u{feff}[]\n").collect();
        assert_eq!(lines, [("{}", 1), ("[]", 3)]);
    }
}
