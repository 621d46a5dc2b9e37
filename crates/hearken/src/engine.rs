//! A loaded model, with its guard.

mod builder;
mod suggest;
mod turn;

use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::analyzer::Analyzer;
use crate::ask::Ask;
use crate::choice::Setting;
use crate::guard::Guard;
use crate::shelf::Shelf;
use crate::speaker::Speaker;
use crate::voice::Voice;
use crate::{Advice, Analysis, Conversation, Country, Error, Model, Reply, ReplyOptions, Strategy};
pub use builder::EngineBuilder;

/// A loaded model. It can be shared between threads.
pub struct Engine {
    model: Model,
    speaker: Speaker,
    /// Only evaluation goes without.
    guard: Option<Arc<Guard>>,
    /// Loaded from the shelf when it is first needed.
    analyzer: OnceLock<Analyzer>,
    shelf: Shelf,
}

impl Engine {
    /// Starts from the default model and its embedded weights.
    pub fn builder() -> EngineBuilder {
        EngineBuilder::new()
    }

    /// The model that it runs.
    pub fn model(&self) -> Model {
        self.model
    }

    /// The supporter's next turn in `conversation`. If someone may be in danger, it is a fixed reply
    /// with helplines. The engine remembers what it has read, so a conversation that grows costs
    /// little more for its length.
    ///
    /// # Errors
    /// An option is out of range, the conversation has no text, or another voice does not answer.
    pub fn reply(
        &self,
        conversation: &Conversation,
        options: &ReplyOptions,
    ) -> Result<Reply, Error> {
        Ok(self
            .run(
                &[Ask::new(conversation, options)],
                options,
                Setting::Conversation,
            )?
            .remove(0))
    }

    /// Replies that a human supporter could give next, and feedback on their own `draft`. There are
    /// three, unless [`ReplyOptions::candidates`] says otherwise. If someone may be in danger, they
    /// are fixed ones about safety.
    ///
    /// # Errors
    /// As for [`Self::reply`] and [`Self::analyze`].
    pub fn suggest(
        &self,
        conversation: &Conversation,
        draft: Option<&str>,
        options: &ReplyOptions,
    ) -> Result<Advice, Error> {
        self.advise(Ask::new(conversation, options), draft, options)
    }

    /// Each turn's feeling, its causes and how it shifted, each reply's strategy, and the risk with
    /// the helplines of `country`. It is the same for every model.
    ///
    /// # Errors
    /// The annotator, which the first call loads, cannot be loaded.
    pub fn analyze(
        &self,
        conversation: &Conversation,
        country: Option<Country>,
    ) -> Result<Analysis, Error> {
        let analyses = self
            .analyzer()?
            .analyze(std::slice::from_ref(conversation), country);
        Ok(analyses.map_err(Error::model)?.remove(0))
    }

    fn analyzer(&self) -> Result<&Analyzer, Error> {
        if let Some(analyzer) = self.analyzer.get() {
            return Ok(analyzer);
        }
        // Threads race rather than wait: loading is parallel, and a thread that loads may pick up
        // another call of this.
        let loaded = Analyzer::load(&mut self.shelf.clone()).map_err(Error::model)?;
        Ok(self.analyzer.get_or_init(|| loaded))
    }

    fn advise(
        &self,
        ask: Ask,
        draft: Option<&str>,
        options: &ReplyOptions,
    ) -> Result<Advice, Error> {
        self.check(&[ask], options)?;
        self.advice(self.analyzer()?, ask, draft, options)
            .map_err(Error::model)
    }

    /// Refuses an option that the model cannot follow, and a conversation without text.
    fn check(&self, asks: &[Ask], options: &ReplyOptions) -> Result<(), Error> {
        options.validate()?;
        let is_blank = |ask: &Ask| ask.history.iter().all(|turn| turn.text.trim().is_empty());
        let local_only =
            options.beams.or(options.top_k).is_some() || options.repetition_penalty.is_some();
        let cause = match &self.speaker {
            Speaker::EmpRft(_) if options.strategy.is_some() => {
                "the model emp-rft has no strategies; choose another model, or no strategy"
            }
            Speaker::Hearken(_) if options.strategy == Some(Strategy::SelfDisclosure) => {
                "the model hearken has no life to disclose; choose another strategy"
            }
            Speaker::Hearken(listener)
                if local_only && matches!(listener.voice, Voice::Remote(_)) =>
            {
                "another voice takes no beams, top-k or repetition penalty"
            }
            _ if asks.iter().any(is_blank) => return Err(Error::EmptyConversation),
            _ => return Ok(()),
        };
        Err(Error::InvalidOption(cause.into()))
    }

    fn run(
        &self,
        asks: &[Ask],
        options: &ReplyOptions,
        setting: Setting,
    ) -> Result<Vec<Reply>, Error> {
        self.check(asks, options)?;
        let mut replies = self.turn(asks, options, setting).map_err(Error::model)?;
        for (reply, ask) in replies.iter_mut().zip(asks) {
            reply.id = ask.id.map(String::from);
        }
        Ok(replies)
    }
}

#[cfg(feature = "internals")]
#[doc(hidden)]
impl Engine {
    /// Replies to one batch of conversations.
    pub fn reply_in(
        &self,
        setting: Setting,
        conversations: &[Conversation],
        options: &ReplyOptions,
    ) -> Result<Vec<Reply>, Error> {
        let asks: Vec<_> = conversations
            .iter()
            .map(|conversation| Ask::new(conversation, options))
            .collect();
        self.run(&asks, options, setting)
    }

    /// The same for different people, whose own country and seed count instead of those of `options`.
    pub fn reply_each(&self, asks: &[Ask], options: &ReplyOptions) -> Result<Vec<Reply>, Error> {
        self.run(asks, options, Setting::Conversation)
    }

    /// [`Self::suggest`], which can be cancelled.
    pub fn suggest_for(
        &self,
        ask: Ask,
        draft: Option<&str>,
        options: &ReplyOptions,
    ) -> Result<Advice, Error> {
        self.advise(ask, draft, options)
    }

    /// The guard's own reply, if it has one, and whether the latest message shows danger. With
    /// `bytes`, it only [glances](Guard::glance).
    pub fn screen(
        &self,
        conversation: &Conversation,
        country: Option<Country>,
        bytes: Option<usize>,
    ) -> Result<Option<(Reply, bool)>, Error> {
        let (Some(guard), history) = (&self.guard, &conversation.turns[..]) else {
            return Ok(None);
        };
        let course = match bytes {
            Some(bytes) => guard.glance(history, bytes),
            None => guard
                .follow(&[history])
                .map(|mut courses| courses.remove(0)),
        };
        let course = course.map_err(Error::model)?;
        Ok(self
            .fixed(&course, history, country)
            .map(|reply| (reply, course.shows_danger())))
    }

    /// By the tokenizer of the model that writes, or BART's if that is another voice.
    pub fn count_tokens(&self, text: &str) -> Result<usize, Error> {
        let tokens = self.speaker.tokenizer().encode(text);
        Ok(tokens.map_err(Error::model)?.len())
    }

    pub fn speaker(&self) -> &Speaker {
        &self.speaker
    }

    pub fn speaker_mut(&mut self) -> &mut Speaker {
        &mut self.speaker
    }

    /// The server that speaks in place of the local model.
    pub fn other_voice(&self) -> Option<&crate::voice::remote::Remote> {
        match &self.speaker {
            Speaker::Hearken(listener) if let Voice::Remote(remote) = &listener.voice => {
                Some(remote)
            }
            _ => None,
        }
    }

    /// Whether conversations go to a voice on another machine.
    pub fn sends_elsewhere(&self) -> bool {
        self.other_voice()
            .is_some_and(|remote| !remote.endpoint.is_local())
    }

    /// The program's version, a hash of the weights, and any other voice's model.
    pub fn version(&self) -> String {
        let weights: String = self.shelf.taken.values().map(String::as_str).collect();
        let voice = self
            .other_voice()
            .map(|remote| format!("+{}", remote.model));
        format!(
            "{}+{:.12}{}",
            env!("CARGO_PKG_VERSION"),
            hearken_files::sha256_hex(weights.as_bytes()),
            voice.unwrap_or_default()
        )
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("Engine")
            .field("model", &self.model)
            .finish_non_exhaustive()
    }
}
