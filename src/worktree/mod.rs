//! A private copy of the project, outside the checkout. Everything that writes or runs does so in one.
//!
//! Its folder holds `tree`, the copy itself; `snapshots`, the daemon's record of the copy; `layers`, what commands have
//! written over the folders that it borrows; and `state`. Commands can write only the first and the third.

mod borrowed;
mod caches;
pub mod commit;
mod confine;
mod copy;
mod departure;
pub mod dependencies;
mod fill;
mod git_folder;
mod listing;
pub mod pending;
mod relocate;
mod secrets;
mod snapshot;
mod takeover;
mod trial;

pub use departure::departures;
pub use snapshot::Snapshot;

use crate::config::{Caller, Env};
use crate::flow::{Existing, Grant};
use crate::git::changes::ChangeLog;
use crate::git::merge::{Plan, Unsaved};
use crate::git::trees::Trees;
use crate::git::versions::{Change, Versions};
use crate::git::{Git, compare};
use crate::store::{Records, Scope, Store, Stored, disk};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The machine on which worktrees are made and their commands run.
#[derive(Clone, Copy)]
pub struct Host<'h> {
    pub caller: &'h Caller,
    pub store: &'h Store,
}

/// Paths in it are from the top level, unless they lead out of the checkout.
#[derive(Clone, Default, Serialize, Deserialize)]
struct State {
    /// The commit that it was filled from, or none for the checkout as it stood.
    commit: Option<String>,
    /// The tree of its files then. It is empty until they are all there.
    base: String,
    /// When that began, in nanoseconds since 1970. It tells this filling from every other.
    filled_at: Option<u64>,
    /// The approval under which it was made.
    approval: u64,
    /// Nothing in it is meant for the user.
    is_disposable: bool,
    /// The two trees of work that has to be put back, while it is being filled again.
    carried: Option<[String; 2]>,
    /// The files that got conflict markers when work was put back.
    conflicts: BTreeSet<PathBuf>,
    /// The checkout's ignored files and folders.
    borrowed: BTreeSet<PathBuf>,
    /// The folders, of the checkout and of package caches, that commands see through an overlay.
    layers: BTreeSet<PathBuf>,
    /// The package caches of which commands get a copy instead.
    copied_caches: BTreeSet<PathBuf>,
    /// What commands may only read: very large ignored files, and the interpreters of virtual environments.
    shown: BTreeSet<PathBuf>,
    /// The checkout's secret files, which are here only if granted.
    secrets: BTreeSet<PathBuf>,
    grants: Vec<Grant>,
    /// Submodules and hooks, to which no change is passed on.
    protected: BTreeSet<PathBuf>,
    /// The object folder of the repository, and of each submodule.
    objects: Vec<PathBuf>,
}

impl Stored for State {}

pub struct Worktree<'w> {
    env: &'w Env,
    /// The user's checkout.
    home: &'w Scope,
    folder: PathBuf,
    /// The top level of the copy.
    pub top: PathBuf,
    state: State,
}

/// Does two things at once.
fn both<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    std::thread::scope(|threads| {
        let (first, second) = (threads.spawn(first), second());
        (
            first
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            second,
        )
    })
}

/// The copy itself, in the folder of a worktree.
pub fn tree_in(folder: &Path) -> PathBuf {
    folder.join("tree")
}

impl<'w> Worktree<'w> {
    /// The worktree that a folder holds, which may be none yet.
    pub fn at(env: &'w Env, home: &'w Scope, folder: PathBuf) -> Result<Self> {
        let state = Records::open(folder.join("state"))?
            .1
            .pop()
            .unwrap_or_default();
        Ok(Self {
            env,
            home,
            top: tree_in(&folder),
            folder,
            state,
        })
    }

    pub fn is_ready(&self) -> bool {
        !self.state.base.is_empty() && self.top.is_dir()
    }

    pub fn base(&self) -> &str {
        &self.state.base
    }

    pub fn trees(&self) -> Trees<'w> {
        Trees::new(self.env, &self.folder.join("snapshots"), &self.top)
    }

    fn checkout(&self) -> Git<'w> {
        Git::new(self.env, &self.home.top)
    }

    fn save(&self) -> Result<()> {
        Records::replace(&self.folder.join("state"), &self.state)
    }

    /// Makes it hold the checkout as it stands, with the work that has not been merged there. Returns the conflicts.
    pub fn open_on_checkout(&mut self, host: Host, log: &ChangeLog) -> Result<Vec<PathBuf>> {
        if self.is_ready() && self.state.carried.is_none() {
            self.state.carried = Some([self.merged_up_to(log).to_owned(), self.snapshot()?.tree]);
        }
        self.fill(host, None)?;

        let mut conflicts = BTreeSet::new();
        if let Some([before, after]) = self.state.carried.clone() {
            let versions = self.scratch_versions()?;
            conflicts.extend(self.put_back(
                &self.trees().changes(&before, &after, &versions)?,
                &versions,
            )?);
        }
        conflicts.extend(self.conflicts());
        self.state.carried = None;
        self.save()?;
        Ok(conflicts.into_iter().collect())
    }

    /// Makes it hold a commit, unless it is there already and may stay.
    pub fn open_on_commit(
        &mut self,
        host: Host,
        commit: &str,
        approval: u64,
        existing: Existing,
    ) -> Result<()> {
        if self.is_ready() && existing != Existing::Replace {
            ensure!(
                existing == Existing::Keep || self.state.approval == approval,
                "The worktree holds work on an earlier plan. Take what you want of it, delete {}, then retry.",
                self.top.display()
            );
            return self.remove_from_checkout();
        }

        if existing == Existing::Replace {
            self.discard(host.store)?;
        }
        (self.state.approval, self.state.is_disposable) = (approval, existing == Existing::Replace);
        self.fill(host, Some(commit))?;
        self.take_over(commit)?;
        self.save()?;
        self.remove_from_checkout()
    }

    /// Makes it hold another commit, with the change that `commit` has made to its parent. Returns the conflicts.
    pub fn rebase(&mut self, host: Host, commit: &str, onto: &str) -> Result<Vec<PathBuf>> {
        let versions = self.scratch_versions()?;
        let changes =
            compare::between_commits(&self.checkout(), &format!("{commit}^"), commit, &versions)?;
        self.fill(host, Some(onto))?;
        let conflicts = self.put_back(&changes, &versions)?;
        self.save().map(|()| conflicts)
    }

    fn scratch_versions(&self) -> Result<Versions> {
        Versions::passing(self.folder.join("versions"))
    }

    fn put_back(&mut self, changes: &[Change], versions: &Versions) -> Result<Vec<PathBuf>> {
        let plan = Plan::new(&self.top, versions, changes, &Unsaved::new())?;
        plan.write(|_| true)?;
        self.state.conflicts.extend(plan.overlaps.iter().cloned());
        Ok(plan.overlaps)
    }

    /// The files that got conflict markers, and still have them.
    pub fn conflicts(&self) -> Vec<PathBuf> {
        let is_marked = |file: &&PathBuf| {
            let text = self
                .home
                .at(self.top.clone(), &[])
                .text(&self.home.name_of(file))
                .ok()
                .flatten();
            text.is_some_and(|text| {
                text.lines()
                    .any(|line| line.starts_with(crate::text::diff::CONFLICT_MARKER))
            })
        };
        self.state
            .conflicts
            .iter()
            .filter(is_marked)
            .cloned()
            .collect()
    }

    /// Removes all of it, and keeps its copies of large ignored folders for the next worktree.
    fn discard(&mut self, store: &Store) -> Result<()> {
        disk::remove(&self.folder.join("state"))?;
        self.keep_spares(store);
        self.state = State::default();
        for part in disk::children(&self.folder).filter(|part| !part.ends_with(takeover::MARK)) {
            disk::remove(&part)?;
        }
        Ok(())
    }

    pub fn remove(mut self, store: &Store) -> Result<()> {
        self.remove_from_checkout()?;
        self.discard(store)?;
        disk::remove(&self.folder)
    }
}
