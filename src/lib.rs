//! A language server that lets a developer direct AI coding agents. `docs/architecture.md` maps the code.

// Pure: no files, clocks, tasks or LSP.
pub mod doc;
pub mod flow;
pub mod proof;
pub mod text;
pub mod view;
pub mod workflows;

// Effects: they know nothing of LSP, or of any one workflow.
pub mod agents;
pub mod config;
pub mod engine;
pub mod git;
pub mod github;
pub mod http;
pub mod job;
pub mod platform;
pub mod sandbox;
pub mod store;
pub mod testing;
pub mod worktree;

// Edges: they know nothing of how a step is run.
pub mod cli;
pub mod daemon;
pub mod journal;
pub mod lsp;
