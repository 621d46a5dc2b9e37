//! The `hearken` command: arguments and printing.

mod ablation;
mod args;
mod commands;
mod input;
mod output;
mod report;
mod threads;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use commands::{
    analyze, bench, chat, completions, data, eval, export, index, rate, reply, score, serve,
    suggest, train,
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// An emotional-support listener that runs on your own machine. It is an AI, and no substitute for help.
#[derive(Parser)]
#[command(name = "hearken", version)]
struct Cli {
    #[command(flatten)]
    data: args::Data,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Talk in the terminal
    Chat(chat::Args),
    /// Reply to each conversation of a file
    Reply(reply::Args),
    /// Suggest replies to a human supporter, and give feedback on their draft
    Suggest(suggest::Args),
    /// Show each turn's feeling, its causes, how it shifted, each reply's strategy, and the risk
    Analyze(analyze::Args),
    /// Serve the web page and an OpenAI-compatible API
    Serve(serve::Args),
    /// Download or check the data sets that training and evaluation read
    #[command(subcommand)]
    Data(data::Args),
    /// Build or search an index of replies, for the models hearken and green
    #[command(subcommand)]
    Index(index::Args),
    /// Train a model's weights
    Train(train::Args),
    /// Score a model on a published protocol
    Eval(eval::Args),
    /// Score any system's replies against references
    Score(score::Args),
    /// Have raters compare two systems' replies, blind
    #[command(subcommand)]
    Rate(rate::Args),
    /// Write weights for another program
    #[command(subcommand)]
    Export(export::Args),
    /// Time replies and training on this machine
    Bench(bench::Args),
    /// Print a script of shell completions
    Completions(completions::Args),
}

fn main() -> ExitCode {
    let Cli { data, command } = Cli::parse();
    if !matches!(
        command,
        Command::Data(_) | Command::Rate(_) | Command::Completions(_)
    ) {
        threads::keep_to_one_pool();
    }
    let result = match command {
        Command::Chat(args) => chat::run(&args),
        Command::Reply(args) => reply::run(&args),
        Command::Analyze(args) => analyze::run(&args),
        Command::Suggest(args) => suggest::run(&args),
        Command::Serve(args) => serve::run(&args),
        Command::Data(args) => data::run(&args, &data),
        Command::Index(args) => index::run(&args),
        Command::Train(args) => train::run(args, &data),
        Command::Eval(args) => eval::run(args, &data),
        Command::Score(args) => score::run(&args),
        Command::Rate(args) => rate::run(&args, &data),
        Command::Export(args) => export::run(&args),
        Command::Bench(args) => bench::run(&args, &data),
        Command::Completions(args) => completions::run(&args),
    };
    let Err(error) = result else {
        return ExitCode::SUCCESS;
    };
    // A reader such as `head` has seen enough.
    if error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    output::note(&format!("error: {error:#}").replace('\n', " "));
    match error.downcast_ref() {
        Some(hearken::Error::InvalidOption(_)) => ExitCode::from(2),
        _ => ExitCode::FAILURE,
    }
}
