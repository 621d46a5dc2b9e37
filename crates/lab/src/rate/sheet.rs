//! Makes a blind sheet of two systems' replies.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use hearken_dialogue::protocol::{Corpus, Protocol, Split};
use hearken_dialogue::{ReadOptions, Turn, printable, read_path, read_text};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use super::{CHOICES, RATINGS, choice_column, item, rating_column};
use crate::json_lines;
use crate::sample::spread;

/// Where the conversations that were replied to are.
#[derive(Clone, Copy)]
pub enum Contexts<'a> {
    /// In a file of conversations, by their ids, or else by their numbers from 1.
    File(&'a Path, &'a ReadOptions),
    /// In the data sets of this folder, by the ids of their turns.
    Data(&'a Path),
}

/// Which pairs a sheet has, and in what order.
#[derive(Clone, Copy)]
pub struct Shuffle {
    /// At most this many, evenly spaced.
    pub limit: Option<usize>,
    /// The seed of the rows' order, and of which reply comes first.
    pub seed: u64,
    /// Reverses each pair, for a second sheet that cancels a rater's liking for one side.
    pub swap: bool,
}

/// The replies of `eval --out` or `reply --json`, by id, or else by number.
fn replies(path: &Path) -> Result<BTreeMap<String, String>> {
    let (text, mut replies) = (read_text(path)?, BTreeMap::new());
    for (line, number) in json_lines::numbered(&text) {
        let place = || format!("{}: line {number}", path.display());
        let row: Value = serde_json::from_str(line).unwrap_or_default();
        let reply = row["reply"].as_str().or(row["text"].as_str());
        let reply = reply.with_context(|| {
            format!(
                "{}: expected a JSON object with a \"reply\" or a \"text\"",
                place()
            )
        })?;
        let id = match &row["id"] {
            Value::Null => (replies.len() + 1).to_string(),
            Value::String(id) => id.clone(),
            other => other.to_string(),
        };
        ensure!(
            replies.insert(id, reply.into()).is_none(),
            "{}: an earlier line has the same id",
            place()
        );
    }
    ensure!(
        !replies.is_empty(),
        "{}: there are no replies",
        path.display()
    );
    Ok(replies)
}

fn histories(contexts: Contexts, first_id: &str) -> Result<HashMap<String, Vec<Turn>>> {
    let mut all = HashMap::new();
    match contexts {
        Contexts::File(path, options) => {
            for (conversation, number) in read_path(path, options)?.into_iter().zip(1_usize..) {
                all.insert(
                    conversation.id.unwrap_or_else(|| number.to_string()),
                    conversation.turns,
                );
            }
        }
        Contexts::Data(_) if !first_id.contains(':') => {
            bail!("the ids are no data set's; name the conversations with --contexts")
        }
        Contexts::Data(folder) => {
            let protocols: &[_] = if first_id.starts_with("hit:") {
                &[Protocol::Ed]
            } else {
                &[Protocol::Liu, Protocol::Green]
            };
            for (&protocol, split) in protocols
                .iter()
                .flat_map(|protocol| [(protocol, Split::Valid), (protocol, Split::Test)])
            {
                let corpus = Corpus::load(folder, protocol, split)?;
                all.extend(
                    corpus
                        .instances()
                        .into_iter()
                        .map(|instance| (instance.id, instance.history.to_vec())),
                );
            }
        }
    }
    Ok(all)
}

/// A cell that a spreadsheet shows as text, and never runs.
fn cell(text: &str) -> String {
    let text = printable(text.trim());
    let runs = text.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    format!("{}{text}", if runs { "'" } else { "" })
}

/// The CSV file for the replies in two files, and how many pairs it has.
pub fn sheet(
    systems: [&Path; 2],
    contexts: Contexts,
    shuffle: Shuffle,
) -> Result<(Vec<u8>, usize)> {
    let (first, second) = (replies(systems[0])?, replies(systems[1])?);
    let mut ids = spread(
        &first
            .keys()
            .filter(|id| second.contains_key(*id))
            .collect::<Vec<_>>(),
        shuffle.limit,
    );
    let histories = histories(
        contexts,
        ids.first().with_context(|| {
            format!(
                "{} and {} have no id in common",
                systems[0].display(),
                systems[1].display()
            )
        })?,
    )?;
    let mut rng = ChaCha8Rng::seed_from_u64(shuffle.seed);
    ids.shuffle(&mut rng);
    let mut orders: Vec<_> = (0..ids.len())
        .map(|place| (place % 2 == 1) != shuffle.swap)
        .collect();
    orders.shuffle(&mut rng);

    // The mark makes Excel read UTF-8.
    let mut sheet = csv::Writer::from_writer(Vec::from("\u{feff}"));
    let ratings = [0, 1]
        .into_iter()
        .flat_map(|place| RATINGS.map(|criterion| rating_column(criterion, place)));
    let blanks: Vec<_> = CHOICES
        .map(choice_column)
        .into_iter()
        .chain(ratings)
        .collect();
    sheet.write_record(
        ["item", "conversation", "reply 1", "reply 2"]
            .into_iter()
            .chain(blanks.iter().map(String::as_str)),
    )?;
    for (&id, swapped) in ids.iter().zip(orders) {
        let history = histories.get(id).with_context(|| {
            format!(
                "{}: no conversation has the id {id:?}",
                systems[0].display()
            )
        })?;
        let said: Vec<_> = history
            .iter()
            .map(|turn| format!("{}: {}", turn.role, turn.text))
            .collect();
        let mut pair = [&first[id], &second[id]];
        let code = item::seal(&serde_json::to_string(&(id, pair))?, swapped);
        pair.rotate_left(usize::from(swapped));
        let filled = [code, cell(&said.join("\n")), cell(pair[0]), cell(pair[1])];
        sheet.write_record(
            filled
                .into_iter()
                .chain(blanks.iter().map(|_| String::new())),
        )?;
    }
    Ok((sheet.into_inner()?, ids.len()))
}
