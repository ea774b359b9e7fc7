//! The user's decisions. Each is checked against what is on offer now, and journalled before it counts.

use super::run::Armed;
use super::{Engine, Output, RunKey};
use crate::config::{Caller, Env};
use crate::flow::{Journal, Record, Transaction};
use crate::store::disk;
use crate::view::{ActionKind, Input};
use anyhow::{Context, Result, anyhow, bail};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The client that a decision comes from.
#[derive(Clone, Default)]
pub struct Requester {
    pub env: Env,
    pub settings: PathBuf,
}

pub struct Decision {
    pub kind: ActionKind,
    pub subject: String,
    pub digest: String,
    pub input: Input,
}

impl Engine {
    /// Starts a run. Without a name it takes `suggestion`, made unique.
    pub fn begin(
        &mut self,
        root: &Path,
        workflow: &str,
        name: Option<&str>,
        suggestion: &str,
        request: &Value,
        requester: &Requester,
    ) -> Result<RunKey> {
        let workflow = *self
            .workflows
            .iter()
            .find(|known| known.name == workflow)
            .with_context(|| format!("There is no workflow `{workflow}`."))?;
        if !root.is_dir() {
            bail!("{} is not a folder.", root.display());
        }
        let candidates = name.map_or_else(
            || {
                (1..1000)
                    .map(|n| {
                        if n == 1 {
                            suggestion.to_owned()
                        } else {
                            format!("{suggestion}-{n}")
                        }
                    })
                    .collect()
            },
            |name| vec![name.to_owned()],
        );
        let scope = self.root(root).scope.clone();
        for name in &candidates {
            crate::workflows::check_name(name).map_err(anyhow::Error::msg)?;
            let commit =
                (workflow.begin)(name, request, &super::now()).map_err(anyhow::Error::msg)?;
            let main = commit
                .patches
                .first()
                .map(|(file, _)| scope.resolve(file))
                .transpose()
                .map_err(|fault| anyhow!("{fault} Replace the link with a folder."))?;
            let mut namesakes = self
                .workflows
                .iter()
                .flat_map(|other| other.folders)
                .flat_map(|folder| {
                    ["", "-plan"].map(|ending| root.join(format!("{folder}/{name}{ending}.md")))
                });
            if let Some(key) = self.roots[root].runs.get(name).copied() {
                self.refresh(key);
            }
            if self.roots[root].runs.contains_key(name)
                || namesakes.any(|path| path.exists())
                || main.as_ref().is_some_and(|path| path.exists())
            {
                continue;
            }
            // Whatever an earlier run of this name was allowed, this one is not.
            disk::remove(&self.store.run(root, name).0)?;
            let key = self.open_run(root, name, workflow);
            self.reload_project(root);
            self.enact(key, commit, requester, "Started")?;
            main.iter()
                .for_each(|main| self.store.run(root, name).belongs_to(main));
            return Ok(key);
        }
        bail!(
            "There is a run named `{}` already. Resume it, or choose another name.",
            candidates[0]
        )
    }

    /// Takes an offer. Returns its commit, for what it has to show.
    pub fn decide(
        &mut self,
        key: RunKey,
        decision: &Decision,
        requester: &Requester,
    ) -> Result<Transaction> {
        let run = self.runs.get(&key).context("That run no longer exists.")?;
        let offer = run
            .view
            .offers
            .iter()
            .find(|offer| offer.kind == decision.kind && offer.subject == decision.subject);
        let offer = offer.context(
            "That is no longer on offer: it has been decided already, or the run has moved on.",
        )?;
        if offer.digest != decision.digest {
            bail!("The text has changed since this was offered. Read it again, and choose again.");
        }
        let (commit, title) = (
            offer.take(&decision.input).map_err(anyhow::Error::msg)?,
            offer.title.clone(),
        );
        if !decision.kind.only_shows() {
            self.enact(
                key,
                commit.clone().budget(decision.input.flags.budget),
                requester,
                &format!("You chose: {title}"),
            )?;
        }
        Ok(commit)
    }

    fn enact(
        &mut self,
        key: RunKey,
        commit: Transaction,
        requester: &Requester,
        entry: &str,
    ) -> Result<()> {
        let arm = commit.arm;
        self.commit(
            key,
            Transaction {
                notice: None,
                ..commit
            },
        )?;
        let Some(run) = self.runs.get_mut(&key) else {
            return Ok(());
        };
        run.log("", entry);
        run.view
            .files
            .first()
            .into_iter()
            .for_each(|main| run.folder.belongs_to(&run.path(main)));
        if arm {
            let caller = Caller::load(requester.env.clone(), &requester.settings)
                .map(Arc::new)
                .map_err(|error| format!("{error:#}"));
            run.armed = Some(Armed {
                caller,
                started: Default::default(),
                gated: false,
            });
        }
        Ok(())
    }

    pub(super) fn commit(&mut self, key: RunKey, commit: Transaction) -> Result<()> {
        let Some(run) = self.runs.get_mut(&key) else {
            return Ok(());
        };
        self.to_evaluate.insert(key);
        let (first, notice) = (
            run.journal
                .pending
                .last()
                .map_or(0, |pending| pending.id + 1),
            commit.notice.clone(),
        );
        let cancel = commit.cancel.clone();
        if !commit.changes_nothing() {
            run.record(Record::Transaction(commit))?;
            run.just_committed = true;
        }

        if let Some(above) = cancel {
            run.running
                .iter()
                .filter(|(path, _)| Journal::within(path, &above))
                .for_each(|(_, step)| step.cancel.set());
            run.armed.take_if(|_| above.is_empty());
        }
        if let Some(text) = notice {
            run.log("", &text);
            self.outputs.push(Output::Notice { run: key, text });
        }
        self.queue_patches(key, first);
        Ok(())
    }
}
