//! Arguments that several commands share.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use hearken::internals::Shelf;
use hearken::internals::green::STAGES;
use hearken::internals::green::index::{LIBRARY, index_path};
use hearken::{Country, Engine, EngineBuilder, Model, ReplyOptions};
use hearken_lab::Precision;

/// An error that ends the command with status 2.
pub fn wrong_call(cause: impl Into<String>) -> anyhow::Error {
    hearken::Error::InvalidOption(cause.into()).into()
}

#[derive(clap::Args)]
pub struct WeightsArg {
    /// Use the weights that `hearken train` wrote to this folder [default: the embedded ones]
    #[arg(long, env = "HEARKEN_WEIGHTS", value_name = "DIR")]
    weights: Option<PathBuf>,
}

impl WeightsArg {
    /// GREEN's weights: these, then the embedded ones.
    pub fn shelf(&self) -> Result<Shelf> {
        self.shelf_of(STAGES, None)
    }

    /// The same for other `stages`, and after those of `first`.
    pub fn shelf_of(&self, stages: &[&str], first: Option<PathBuf>) -> Result<Shelf> {
        self.weights
            .iter()
            .try_for_each(|folder| Shelf::check(folder, stages))?;
        Ok(Shelf::new(
            first.into_iter().chain(self.weights.clone()).collect(),
            Precision::Int8,
        ))
    }
}

#[derive(clap::Args)]
pub struct IndexArg {
    /// Retrieve from the index that `hearken index build` wrote to this folder, or from "library" [default: the embedded reply library, and ESConv's training replies for eval --model green]
    #[arg(long, env = "HEARKEN_INDEX", value_name = "DIR")]
    index: Option<PathBuf>,
}

impl IndexArg {
    pub fn is_given(&self) -> bool {
        self.index.is_some()
    }

    /// Whether it was given for this command, rather than exported for all.
    pub fn is_on_the_command_line(&self) -> bool {
        self.is_given() && self.index != std::env::var_os("HEARKEN_INDEX").map(PathBuf::from)
    }

    /// `None` for the embedded library. A folder of that name comes first if it holds an index.
    pub fn folder(&self) -> Option<&Path> {
        self.index
            .as_deref()
            .filter(|folder| *folder != Path::new(LIBRARY) || index_path(folder).exists())
    }
}

#[derive(clap::Args)]
pub struct CountryArg {
    /// Give this country's helplines, such as GB [default: the locale's except in serve, or else a directory]
    #[arg(long = "country", env = "HEARKEN_COUNTRY", value_name = "CC")]
    pub given: Option<Country>,
}

impl CountryArg {
    pub fn get(&self) -> Option<Country> {
        self.given
            .or_else(|| sys_locale::get_locales().find_map(|locale| Country::of_locale(&locale)))
    }
}

#[derive(clap::Args)]
struct VoiceArgs {
    /// Have this OpenAI-compatible server say the plans, and send it each conversation [default: the embedded voice]
    #[arg(
        long,
        env = "HEARKEN_VOICE",
        value_name = "URL",
        hide_env_values = true
    )]
    voice: Option<String>,
    /// The model to ask it for [default: the first that it lists]
    #[arg(long, env = "HEARKEN_VOICE_MODEL", value_name = "NAME")]
    voice_model: Option<String>,
    /// Its API key
    #[arg(
        long,
        env = "HEARKEN_VOICE_KEY",
        value_name = "KEY",
        hide_env_values = true
    )]
    voice_key: Option<String>,
    /// The time for each of a request's three tries
    #[arg(long, env = "HEARKEN_VOICE_TIMEOUT", value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u16).range(1..))]
    voice_timeout: u16,
}

impl VoiceArgs {
    fn apply(&self, mut builder: EngineBuilder) -> EngineBuilder {
        let Some(url) = &self.voice else {
            return builder;
        };
        builder = builder
            .voice(url)
            .voice_timeout(Duration::from_secs(self.voice_timeout.into()));
        builder = self
            .voice_model
            .iter()
            .fold(builder, EngineBuilder::voice_model);
        self.voice_key
            .iter()
            .fold(builder, EngineBuilder::voice_key)
    }
}

#[derive(clap::Args)]
pub struct Data {
    /// The folder of data sets [default: in your cache folder]
    #[arg(
        long = "data",
        env = "HEARKEN_DATA",
        value_name = "DIR",
        global = true,
        display_order = 100
    )]
    folder: Option<PathBuf>,
}

impl Data {
    pub fn folder(&self) -> Result<PathBuf> {
        self.folder
            .clone()
            .map_or_else(hearken_lab::data::default_dir, Ok)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Engine")]
pub struct EngineArgs {
    /// The model that replies [default: hearken; green for eval liu and eval green, and emp-rft for eval ed]
    #[arg(long, env = "HEARKEN_MODEL")]
    pub model: Option<Model>,
    #[command(flatten)]
    pub weights: WeightsArg,
    #[command(flatten)]
    pub index: IndexArg,
    /// Look stressors up in HEAL, which is in this folder [default: the graph of the replies, and the data folder's HEAL for eval --model green]
    #[arg(long, env = "HEARKEN_HEAL", value_name = "DIR")]
    pub heal: Option<PathBuf>,
    #[command(flatten)]
    voice: VoiceArgs,
    #[command(flatten)]
    pub country: CountryArg,
    /// Draw this many samples, up to 32, and reply with the one that ranks first [default: the model's]
    #[arg(long, env = "HEARKEN_SAMPLES", value_name = "N")]
    samples: Option<usize>,

    /// The same seed gives the same reply [default: random, and 0 for eval]
    #[arg(long, env = "HEARKEN_SEED", value_name = "N")]
    seed: Option<u64>,
    /// From 0 (always the likeliest token) to 2 [default: the model's]
    #[arg(
        long,
        env = "HEARKEN_TEMPERATURE",
        value_name = "T",
        allow_negative_numbers = true
    )]
    temperature: Option<f32>,
    /// Sample from the likeliest tokens that add up to this probability [default: the model's]
    #[arg(
        long,
        env = "HEARKEN_TOP_P",
        value_name = "P",
        allow_negative_numbers = true
    )]
    top_p: Option<f32>,
    /// Sample from this many of the likeliest tokens [default: the model's]
    #[arg(long, env = "HEARKEN_TOP_K", value_name = "K")]
    top_k: Option<usize>,
    /// From 1 (none) to 2 [default: the model's]
    #[arg(long, env = "HEARKEN_REPETITION_PENALTY", value_name = "R")]
    repetition_penalty: Option<f32>,
    /// Use beam search of this width instead of sampling
    #[arg(long, env = "HEARKEN_BEAMS", value_name = "N")]
    beams: Option<usize>,
    /// Cut a reply off after this many tokens [default: the model's]
    #[arg(long, env = "HEARKEN_MAX_TOKENS", value_name = "N")]
    max_tokens: Option<usize>,
}

impl EngineArgs {
    pub fn model(&self) -> Model {
        self.model.unwrap_or_default()
    }

    /// The reply options, once `adjust` has added the command's own.
    pub fn options(&self, adjust: impl FnOnce(&mut ReplyOptions)) -> Result<ReplyOptions> {
        let mut options = ReplyOptions::default();
        options.country = self.country.get();
        options.seed = self.seed;
        options.samples = self.samples;
        options.temperature = self.temperature;
        options.top_p = self.top_p;
        options.top_k = self.top_k;
        options.repetition_penalty = self.repetition_penalty;
        options.beams = self.beams;
        options.max_tokens = self.max_tokens;
        adjust(&mut options);
        options.validate()?;
        Ok(options)
    }

    /// The model, and whatever differs from its own settings.
    pub fn describe(&self) -> String {
        fn set(name: &str, value: Option<impl Display>) -> String {
            value
                .map(|value| format!(", {name} {value}"))
                .unwrap_or_default()
        }
        [
            self.model().to_string(),
            set(
                "weights",
                self.weights.weights.as_deref().map(Path::display),
            ),
            set("index", self.index.index.as_deref().map(Path::display)),
            set("HEAL", self.heal.as_deref().map(Path::display)),
            set(
                "voice",
                self.voice.voice.as_ref().map(|_| "of another server"),
            ),
            set("samples", self.samples),
            set("temperature", self.temperature),
            set("top-p", self.top_p),
            set("top-k", self.top_k),
            set("repetition penalty", self.repetition_penalty),
            set("beams", self.beams),
            set("max tokens", self.max_tokens),
        ]
        .concat()
    }

    /// Whether anything is set that only a reply would show.
    pub fn shapes_replies(&self) -> bool {
        let set = self.options(|options| options.country = None);
        self.model() != Model::default()
            || self.heal.is_some()
            || self.has_other_voice()
            || set.ok() != Some(ReplyOptions::default())
    }

    pub fn has_other_voice(&self) -> bool {
        self.voice.voice.is_some()
    }

    /// Loads the engine, for a person's own conversations.
    pub fn load(&self) -> Result<Engine> {
        if self.voice.voice.is_none() && self.voice.voice_model.is_some() {
            crate::output::note("note: --voice-model has no effect without --voice");
        }
        let engine = self.builder().load()?;
        if engine.sends_elsewhere() {
            crate::output::note("note: --voice sends each conversation to another machine");
        }
        Ok(engine)
    }

    pub fn builder(&self) -> EngineBuilder {
        let mut builder = self.voice.apply(Engine::builder().model(self.model()));
        if let Some(folder) = &self.weights.weights {
            builder = builder.weights(folder);
        }
        if let Some(folder) = self.index.folder() {
            builder = builder.index(folder);
        }
        if let Some(folder) = &self.heal {
            builder = builder.heal(folder);
        }
        builder
    }
}
