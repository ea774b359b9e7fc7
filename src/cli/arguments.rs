//! The command line's grammar. The comments are its help.

use clap::{Args, Parser, Subcommand, ValueEnum};
use std::path::PathBuf;

/// Direct AI coding agents from your editor: they ask before they act, and cannot write until you approve.
#[derive(Parser)]
#[command(
    name = "socratic",
    version,
    after_help = "New here? `socratic tour` shows the whole loop in two minutes, with no key."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

/// The run that a command acts on.
#[derive(Args)]
pub struct Target {
    /// The run's name
    pub name: String,
    /// Return at once, and leave the agents running
    #[arg(long)]
    pub detach: bool,
}

/// What every command that starts a run takes.
#[derive(Args)]
pub struct Naming {
    /// The run's name; one is suggested if you leave it out
    #[arg(long, value_name = "SLUG")]
    pub name: Option<String>,
    /// Return at once, and leave the agents running
    #[arg(long)]
    pub detach: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Start a session from a ticket
    Start {
        /// What should change, or - to read it from standard input
        #[arg(required_unless_present = "file", conflicts_with = "file")]
        ticket: Option<String>,
        /// Read the ticket from a file
        #[arg(long)]
        file: Option<PathBuf>,
        /// Acknowledge the pre-flight warnings, and nothing else
        #[arg(long)]
        yes: bool,
        #[command(flatten)]
        naming: Naming,
    },
    /// Go on from wherever a run stands, also after a failure
    Resume {
        #[command(flatten)]
        target: Target,
        /// Let the run use this many tokens in all
        #[arg(long, value_name = "N")]
        budget: Option<u64>,
    },
    /// Answer the first open question
    Answer {
        #[command(flatten)]
        target: Target,
        /// The answer, or - to read it from standard input
        #[arg(required_unless_present = "accept", conflicts_with = "accept")]
        text: Option<String>,
        /// Answer this question instead
        #[arg(long, value_name = "N")]
        question: Option<usize>,
        /// Take the recommendation
        #[arg(long)]
        accept: bool,
        /// Take the recommendations of the questions that follow, too
        #[arg(long, requires = "accept", conflicts_with = "question")]
        all: bool,
    },
    /// Print the open questions alone, to send on
    Questions {
        /// The run's name
        name: String,
    },
    /// Choose an option at gate 1
    Approve {
        #[command(flatten)]
        target: Target,
        /// The option's number
        #[arg(value_name = "N")]
        option: usize,
        /// A modification of the option
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
    },
    /// Ask for changes at the pending gate; after implementation, an amendment that is built and tested
    Revise {
        #[command(flatten)]
        target: Target,
        /// What should change; your notes and accepted findings go with it
        text: Option<String>,
    },
    /// Run the critic at the pending gate
    Critic {
        #[command(flatten)]
        target: Target,
        /// At the last gate, review the work tree against this commit or branch
        #[arg(long, value_name = "REF")]
        base: Option<String>,
    },
    /// Accept, dismiss or rebut a finding
    Finding {
        /// The run's name
        name: String,
        /// The finding's number, as `status` shows it
        #[arg(value_name = "N")]
        number: usize,
        response: Response,
        /// The rebuttal
        #[arg(required_if_eq("response", "rebut"))]
        text: Option<String>,
    },
    /// Approve the plan at gate 2, or whatever else waits for your leave
    Confirm {
        #[command(flatten)]
        target: Target,
        /// Do not ask; needed where there is no terminal
        #[arg(long)]
        yes: bool,
        /// Also grant the network
        #[arg(long)]
        network: bool,
        /// Where there is no sandbox, allow every command that starts like this one
        #[arg(long)]
        prefix: bool,
        /// Refuse the grant or command that is asked for, and go on without it
        #[arg(long, conflicts_with_all = ["yes", "network", "prefix"])]
        refuse: bool,
    },
    /// Steer a running implementer
    Say {
        /// The run's name
        name: String,
        /// What the implementer should know
        text: String,
    },
    /// Go back to a phase; what follows it moves to .socratic/history/
    Redo {
        #[command(flatten)]
        target: Target,
        /// questions, evaluation, context, grilling, options or plan
        phase: String,
    },
    /// Keep a stale result, or drop a request that is waiting
    Keep {
        /// The run's name
        name: String,
    },
    /// Close a session, and print the handoff
    Close {
        /// The run's name
        name: String,
        /// Run the critic on the diff first
        #[arg(long)]
        critic: bool,
        /// Have the critic compare with this commit or branch
        #[arg(long, value_name = "REF", requires = "critic")]
        base: Option<String>,
        /// Commit the run's changes, with the handoff as the message
        #[arg(long)]
        commit: bool,
    },
    /// Give a run up
    Abandon {
        /// The run's name
        name: String,
    },
    /// Show the runs here, or what one of them is waiting for
    Status {
        /// The run's name
        name: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print what a run's agents have done
    Log {
        /// The run's name
        name: String,
        /// Go on printing until the run waits for you
        #[arg(long, short)]
        follow: bool,
    },
    /// Print exactly what a run has changed
    Diff {
        /// The run's name
        name: String,
    },
    /// Stop a run's steps; `resume` goes on from there
    Cancel {
        /// The run's name
        name: String,
    },
    /// Take back exactly what a run has changed
    Undo {
        /// The run's name
        name: String,
    },
    /// Print the editor's diagnostics, with no daemon and no model; exits 1 on an error
    Check {
        /// Files or folders; the project if left out
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
        #[arg(long, default_value = "text")]
        format: Format,
    },
    /// Speak LSP on standard input and output; this is what editors start
    Lsp {
        /// Accepted for the editors that pass it
        #[arg(long)]
        stdio: bool,
    },
    /// Run, look at or stop the daemon
    #[command(subcommand)]
    Daemon(Daemon),
    /// Set an editor up
    Setup {
        editor: Editor,
        /// Make the change without asking
        #[arg(long)]
        yes: bool,
    },
    /// Check the model, key, sandbox, git and editors, and give the fix for each fault
    Doctor,
    /// Go through the whole loop on a small sample repository
    Tour {
        /// Use your model instead of the script
        #[arg(long)]
        live: bool,
        /// Take the tour in an editor
        #[arg(long)]
        editor: Option<Editor>,
        /// Make the sample here instead of in a temporary folder
        #[arg(long, value_name = "FOLDER")]
        into: Option<PathBuf>,
    },
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// An outside agent's end of a step's tools
    #[command(hide = true)]
    Mcp { socket: PathBuf },
    /// The sandbox's end of a port grant
    #[command(hide = true)]
    ForwardPorts { command: Vec<String> },
}

#[derive(Subcommand)]
pub enum Daemon {
    /// Run in the foreground until stopped, as a service manager wants
    Run {
        /// Exit when idle
        #[arg(long, hide = true)]
        transient: bool,
    },
    /// Say whether it is running; exits 1 if not
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Cancel its steps and stop it
    Stop,
    #[command(hide = true)]
    Launch,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Response {
    Accept,
    Dismiss,
    Rebut,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Editor {
    Nvim,
    Helix,
    Vscode,
}
