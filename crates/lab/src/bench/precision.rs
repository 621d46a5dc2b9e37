//! What holding a backbone in 8 bits costs in perplexity, on ESConv's validation set.

use std::path::Path;

use anyhow::Result;
use hearken::{Engine, Role};
use hearken_dialogue::protocol::{Corpus, Dialogue, Protocol, Split};
use hearken_nn::{Batch, Dropout, Precision};

use super::{Figures, load_voice};
use crate::eval::Surprise;
use crate::progress::note;
use crate::sample::spread;

/// The perplexities of the baseline and of SmolLM2-360M at each precision.
pub fn perplexities(data: &Path) -> Result<Figures> {
    perplexities_of(data, 100, 8)
}

/// [`perplexities`] on this many replies for the baseline, and whole dialogues for SmolLM2.
pub fn perplexities_of(data: &Path, replies: usize, dialogues: usize) -> Result<Figures> {
    let corpus = Corpus::load(data, Protocol::Liu, Split::Valid)?;
    let instances = spread(&corpus.instances(), Some(replies));
    let dialogues = spread(corpus.dialogues(), Some(dialogues));
    let mut figures = Figures::new();
    for (name, precision) in [("f32", Precision::F32), ("int8", Precision::Int8)] {
        note(&format!("measuring {name}"));
        let mut surprise = Surprise::default();
        surprise.add(
            &Engine::builder()
                .model(hearken::Model::Baseline)
                .guarded(false)
                .precision(precision)
                .load()?,
            &instances,
        )?;
        figures.insert(format!("bart_ppl_{name}"), surprise.perplexity());
        figures.insert(
            format!("voice_ppl_{name}"),
            voice_perplexity(&dialogues, precision)?,
        );
    }
    Ok(figures)
}

/// Over every token of each dialogue, written as a transcript.
fn voice_perplexity(dialogues: &[Dialogue], precision: Precision) -> Result<f64> {
    let (backbone, llama) = load_voice(precision)?;
    let tokenizer = backbone.tokenizer()?;
    let (mut nats, mut count) = (0.0, 0);
    for dialogue in dialogues {
        let lines = dialogue.conversation.turns.iter().map(|turn| {
            format!(
                "{}: {}\n",
                if turn.role == Role::Seeker {
                    "User"
                } else {
                    "Assistant"
                },
                turn.text
            )
        });
        let tokens = tokenizer.encode(&lines.collect::<String>())?;
        let losses = hearken_nn::on_pool(|| {
            let states =
                llama.forward(&Batch::new([&tokens[..tokens.len() - 1]]), &Dropout::off())?;
            llama.lm_head().losses(&states, &tokens[1..])
        })?;
        nats += f64::from(losses.sum_all()?.to_scalar::<f32>()?);
        count += tokens.len() - 1;
    }
    Ok((nats / count as f64).exp())
}
