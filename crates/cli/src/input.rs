//! The conversations that a command is given.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use hearken::{Conversation, Turn};
use hearken_dialogue::{ReadError, ReadOptions, Stream, read_from, read_path};

#[derive(clap::Args)]
pub struct Input {
    /// JSON, JSON Lines, CSV, TSV or a transcript; - reads standard input
    #[arg(value_name = "FILE", required_unless_present = "text")]
    file: Option<PathBuf>,
    /// Take this one message instead of a file
    #[arg(long, value_name = "T", conflicts_with_all = ["file", "seeker"], allow_hyphen_values = true)]
    text: Option<String>,
    /// Who looks for support [default: by role, or the first to speak in a transcript]
    #[arg(long, value_name = "NAME")]
    seeker: Option<String>,
}

pub enum Conversations<'a> {
    Given(Option<Conversation>),
    Read(Box<Stream<'a>>),
}

impl Input {
    /// What messages call it.
    pub fn name(&self) -> String {
        match self.file.as_deref() {
            None => "--text".into(),
            Some(path) if path == Path::new("-") => "standard input".into(),
            Some(path) => path.display().to_string(),
        }
    }

    pub fn is_file(&self, path: &Path) -> bool {
        let piped = |file| {
            if file == Path::new("-") {
                Path::new("/dev/stdin")
            } else {
                file
            }
        };
        let own = (self.file.as_deref()).and_then(|file| piped(file).canonicalize().ok());
        own.is_some() && own == path.canonicalize().ok()
    }

    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            seeker: self.seeker.clone(),
        }
    }

    pub fn stream<'a>(&self, options: &'a ReadOptions) -> Result<Conversations<'a>> {
        Ok(Conversations::Read(Box::new(match self.file.as_deref() {
            None => {
                return Ok(Conversations::Given(Some(
                    self.text.iter().map(Turn::seeker).collect(),
                )));
            }
            Some(path) if path == Path::new("-") => {
                Stream::new(std::io::stdin(), &self.name(), options)
            }
            Some(path) => Stream::open(path, options)?,
        })))
    }

    /// [`Self::read`], which refuses a conversation that has nothing to reply to.
    pub fn read_with_text(&self) -> Result<Vec<Conversation>> {
        let conversations = self.read()?;
        if let Some(index) = conversations.iter().position(|one| !one.has_text()) {
            bail!(
                "{}: conversation {}: {}",
                self.name(),
                index + 1,
                hearken::Error::EmptyConversation
            );
        }
        Ok(conversations)
    }

    /// Every conversation, within the size limit of a whole input.
    pub fn read(&self) -> Result<Vec<Conversation>> {
        let options = &self.options();
        Ok(match self.file.as_deref() {
            None => self.stream(options)?.collect::<Result<_, _>>()?,
            Some(path) if path == Path::new("-") => {
                read_from(std::io::stdin(), &self.name(), options)?
            }
            Some(path) => read_path(path, options)?,
        })
    }
}

impl Conversations<'_> {
    /// How much of the input has been given out, if that is known.
    pub fn fraction(&self) -> Option<f64> {
        match self {
            Self::Given(_) => Some(1.0),
            Self::Read(stream) => stream.fraction(),
        }
    }
}

impl Iterator for Conversations<'_> {
    type Item = Result<Conversation, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        match self {
            Self::Given(conversation) => conversation.take().map(Ok),
            Self::Read(stream) => stream.next(),
        }
    }
}
