//! The behaviour of the product, through LSP, the command line and the library's public interface.

mod support;

mod agents;
mod building;
mod command_line;
mod daemon;
mod dialectic;
mod dialogue;
mod documents;
mod editing;
mod engine;
mod faults;
mod findings;
mod github;
mod grants;
mod hooks;
mod isolation;
mod layers;
mod mistakes;
mod plans;
mod proof;
mod providers;
mod records;
mod reference;
mod safety;
mod secrets;
mod session;
mod skill;
mod task_kills;
mod tasks;
mod toolchains;
mod undo;
mod upgrade;
mod verdicts;
mod worktrees;
