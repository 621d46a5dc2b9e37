//! A row's code. It tells `tally` which reply came first, and tells a reader nothing, so a sheet
//! needs no key beside it.

use hearken_files::sha256_hex;

/// The characters of a code that name its pair of replies.
const PAIR: usize = 11;

/// A code for the pair that `content` describes. `swapped` puts the second system's reply first.
pub(super) fn seal(content: &str, swapped: bool) -> String {
    // The letter stands for format 1, and keeps a spreadsheet from reading a number.
    let pair = format!("p{}", &sha256_hex(content.as_bytes())[..PAIR - 1]);
    let mut codes = (0_u64..).map(|attempt| {
        format!(
            "{pair}{:.5}",
            sha256_hex(format!("{pair}{attempt}").as_bytes())
        )
    });
    codes
        .find(|code| open(code).is_some_and(|found| found.1 == swapped))
        .expect("some code fits")
}

/// The pair and whether it is swapped. All but one in 128 altered codes give `None`.
pub(super) fn open(code: &str) -> Option<(&str, bool)> {
    match &sha256_hex(code.as_bytes())[..2] {
        order @ ("00" | "01") => Some((code.get(..PAIR)?, order == "01")),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_orders_name_one_pair() {
        let [plain, swapped] = [false, true].map(|swapped| seal("a", swapped));
        // Filled sheets hold such codes.
        assert_eq!([&plain, &swapped], ["pca978112cac92e8", "pca978112ca90ea9"]);
        assert_eq!(open(&plain), Some((&plain[..PAIR], false)));
        assert_eq!(open(&swapped), Some((&plain[..PAIR], true)));
        assert_eq!(open(&plain[1..]), None);
    }
}
