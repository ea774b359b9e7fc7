//! The commands that start a run.

use super::arguments::Naming;
use super::daemon_client::DaemonClient;
use super::interaction::carry_on;
use super::terminal;
use crate::config::{Caller, Env};
use crate::doc::Doc;
use crate::flow::IssueRef;
use crate::git::preflight;
use crate::github::Github;
use crate::lsp::protocol::{self, Done, Start};
use crate::workflows;
use anyhow::{Result, bail};
use serde_json::{Value, json};

/// Starts a run of any workflow in the link's root.
pub fn begin(
    daemon: &mut DaemonClient,
    workflow: &str,
    subject: &str,
    name: Option<String>,
    more: Value,
) -> Result<Done> {
    super::setup::offer_agent(&daemon.folders)?;
    let uri = lsp_types::Url::from_file_path(&daemon.scope.root).ok();
    daemon.command(
        protocol::START,
        Start {
            workflow: Some(workflow.to_owned()),
            ticket: subject.to_owned(),
            name,
            uri,
            more: serde_json::from_value(more)?,
        },
    )
}

pub fn from_issue(
    daemon: &mut DaemonClient,
    named: &IssueRef,
    yes: bool,
    naming: Naming,
) -> Result<bool> {
    let (caller, cancel) = (
        Caller::load(Env::current(), &daemon.folders.settings)?,
        Default::default(),
    );
    let issue = Github::require(&caller, &daemon.scope, &cancel, &terminal::warn)?.issue(named)?;
    // What a reader of the issue does not see, no model should.
    let body = Doc::new(&issue.body).prose(0..issue.body.len());
    session(
        daemon,
        &format!("{}\n\n{body}\n\nFrom issue {}.", issue.title, issue.label),
        yes,
        naming,
    )
}

pub fn session(
    daemon: &mut DaemonClient,
    ticket: &str,
    yes: bool,
    mut naming: Naming,
) -> Result<bool> {
    naming
        .name
        .iter()
        .try_for_each(|name| workflows::check_name(name))
        .map_err(anyhow::Error::msg)?;
    let warnings = preflight::warnings(&Env::current(), &daemon.scope)?;
    warnings.iter().for_each(|warning| terminal::warn(warning));
    match () {
        () if warnings.is_empty() => {
            terminal::warn("Pre-flight: on a feature branch, nothing uncommitted, and not behind.")
        }
        () if yes => {}
        () if !terminal::is_interactive() => {
            bail!("Nothing was started. Add --yes to proceed anyway.")
        }
        () if !terminal::agree("Proceed anyway?")? => return Ok(false),
        () => {}
    }
    if naming.name.is_none() && terminal::is_interactive() {
        naming.name = Some(terminal::ask(&format!(
            "A name for the session (Enter for {})",
            workflows::suggest_name(ticket, "socratic")
        ))?);
    }
    let done = begin(
        daemon,
        "socratic",
        ticket,
        naming.name,
        json!({"acknowledged": true}),
    )?;
    carry_on(daemon, &done.root, &done.run, naming.detach, None)
}
