//! The behaviour of the product, through LSP, the command line and the library's public interface.

mod support;

mod agents;
mod command_line;
mod daemon;
mod documents;
mod editing;
mod engine;
mod findings;
mod grants;
mod layers;
mod proof;
mod providers;
mod safety;
mod session;
mod skill;
mod undo;
