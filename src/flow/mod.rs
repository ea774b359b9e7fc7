//! The combinators that workflows are written in.
//!
//! A workflow is a plain function that is run again from the top over one [`Snapshot`]. Each call
//! looks up its result; a missing one registers a [`Need`] or an offer and halts. Evaluating starts nothing.

mod abandon;
mod apply;
mod approval;
mod ask;
mod effect;
mod findings;
mod implement;
mod journal;
mod parallel;
mod probe;
mod progress;
mod publish;
mod report;
pub mod start;
mod step;
mod verified;
mod verify;
mod worktree;

pub use approval::{Brief, Commands, Grant, Permit};
pub use ask::{Interview, Next, Question};
pub use effect::{
    Changes, CheckPhase, CommandRun, Effect, Preflight, ProofRequest, SecretOffer, TestCount,
    Untested, UntestedHunk,
};
pub use findings::{Ruling, finding_responses};
pub use implement::{Assignment, Attempt, Destination, Done, Message, Supervisor, steering};
pub use journal::{Fact, Journal, Pending, Record, Reveal, Stop, Transaction, Usage};
pub use parallel::{Outcome, cycle};
pub use probe::{Probe, Probed, Surface};
pub use publish::{Filed, Issue, IssueRef, Publication, Remote};
pub use report::{ImplementerReport, Progress};
pub use step::{
    Agent, Check, Choice, Need, Reads, Rejection, Role, Step, Tier, Work, Writer, schema_of,
};
pub use verified::{Verified, name_tests};
pub use verify::Expected;
pub use worktree::{
    Branching, Checked, Checkout, CommitRequest, Committable, Existing, Forbidden, MergeOutcome,
    Opened, Saved, WorktreeDiff,
};

use crate::doc::Doc;
use crate::view::{
    ActionKind, Basis, Diagnostic, DiagnosticCode, Mark, MarkKind, Offer, Place, View,
};
use serde::de::DeserializeOwned;
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

/// The fact that holds what a run was started with. A document that came from elsewhere has none.
pub const REQUEST: &str = "request";

/// Starts the name of a file in a worktree, which goes on with the worktree's own name.
pub const IN_WORKTREE: &str = "worktree:";

/// The function cannot go on until a need is met or the user decides.
#[derive(Debug)]
pub struct Halt;

pub type Flow<T> = Result<T, Halt>;

/// A method, as the engine knows it.
pub struct Workflow {
    pub name: &'static str,
    /// The folders that hold its documents.
    pub folders: &'static [&'static str],
    pub roles: &'static [&'static Role],
    /// The commands and code actions that start it.
    pub starts: &'static [start::Start],
    /// The name of the run that a file belongs to, if it is one of this workflow's.
    pub recognise: fn(file: &str, text: &str) -> Option<String>,
    /// Creates a run's first document.
    pub begin:
        fn(name: &str, request: &serde_json::Value, now: &str) -> Result<Transaction, String>,
    pub run: fn(&mut Cx) -> Flow<()>,
}

/// The documents of a snapshot, with their pending patches applied.
pub trait Files {
    fn get(&self, file: &str) -> Option<Rc<Doc>>;
    /// How the unsaved copies of a file in two editors differ, if they do.
    fn dispute(&self, file: &str) -> Option<String>;
}

/// What the repository says about itself. It describes, and never authorises.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Project {
    /// `AGENTS.md` and its like, by file name.
    pub instructions: Vec<(String, String)>,
    /// Prompt overrides by `workflow.role`: the file and its text.
    pub prompts: BTreeMap<String, (String, String)>,
    pub prompts_folder: Option<String>,
    pub commands: Commands,
    /// The usual test command for this kind of project, where none is set.
    pub usual_test: Option<String>,
    pub has_wiki: bool,
    /// Why `socratic.toml` or an instruction file cannot be used.
    pub fault: Option<String>,
}

/// What the engine is doing for a run.
#[derive(Clone, Debug, Default)]
pub struct RunState {
    pub armed: bool,
    /// How many agents may work at once, while it is armed.
    pub parallel: Option<usize>,
    /// The label of each running step, by path.
    pub running: BTreeMap<String, String>,
    /// What the user's files were last compared with, and those that differed, unless that cannot be told.
    pub compared: Option<(Basis, Option<Vec<String>>)>,
}

#[derive(Clone, Copy)]
pub struct Snapshot<'s> {
    pub name: &'s str,
    pub files: &'s dyn Files,
    pub journal: &'s Journal,
    pub project: &'s Project,
    pub live: &'s RunState,
}

pub struct Evaluation {
    pub view: View,
    pub needs: Vec<Need>,
}

pub fn evaluate(workflow: &Workflow, snapshot: Snapshot) -> Evaluation {
    let mut cx = Cx {
        name: snapshot.name,
        project: snapshot.project,
        snapshot,
        view: View::default(),
        needs: Vec::new(),
        stale: Vec::new(),
        replies: OnceCell::new(),
        worktree_name: None,
        label: String::new(),
        may_apply: false,
        unreadable: OnceCell::new(),
    };
    cx.view.finished = (workflow.run)(&mut cx).is_ok();
    cx.allow_abandoning();
    cx.allow_applying();
    cx.stop_at_an_unreadable_fact();
    cx.show_progress();
    Evaluation {
        view: cx.view,
        needs: cx.needs,
    }
}

/// What a workflow function works with.
pub struct Cx<'s> {
    pub name: &'s str,
    pub project: &'s Project,
    pub view: View,
    snapshot: Snapshot<'s>,
    needs: Vec<Need>,
    /// Results whose inputs have changed: the place, the path and the digest of the new inputs.
    stale: Vec<(Place, String, String)>,
    replies: OnceCell<findings::Replies>,
    worktree_name: Option<String>,
    /// Starts the label of each step.
    label: String,
    may_apply: bool,
    /// The first fact that could not be decoded, and why.
    unreadable: OnceCell<String>,
}

impl<'s> Cx<'s> {
    pub fn doc(&self, file: &str) -> Option<Rc<Doc>> {
        self.snapshot.files.get(file)
    }

    /// One of the run's own documents, in which its offers stand.
    pub fn own(&mut self, file: &str) -> Option<Rc<Doc>> {
        self.view.files.push(file.to_owned());
        self.doc(file)
    }

    /// The run's main document. Its state shows on the title's line.
    pub fn main(&mut self, file: &str) -> Flow<Rc<Doc>> {
        let doc = self.own(file).ok_or(Halt)?;
        self.view.home = Place::new(
            file,
            doc.sections().next().map_or(0..0, |title| title.line()),
        );
        Ok(doc)
    }

    pub fn status(&mut self, status: &str) {
        status.clone_into(&mut self.view.status);
    }

    /// Has the steps that `work` needs run in a worktree.
    pub fn at<T>(&mut self, worktree_name: &str, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.worktree_name.replace(worktree_name.to_owned());
        let result = work(self);
        self.worktree_name = outer;
        result
    }

    /// Starts the labels of the steps that `work` needs with `prefix`.
    pub fn labelled<T>(&mut self, prefix: &str, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.label, prefix.to_owned());
        let result = work(self);
        self.label = outer;
        result
    }

    /// The name by which a file of a worktree is read and marked.
    pub fn in_worktree(&self, worktree_name: &str, file: &str) -> String {
        format!("{IN_WORKTREE}{worktree_name}/{file}")
    }

    /// The label of a step that is running at or below a path.
    pub fn doing(&self, path: &str) -> Option<String> {
        self.snapshot
            .live
            .running
            .iter()
            .find(|(other, _)| Journal::within(other, path))
            .map(|(_, label)| label.clone())
    }

    pub fn has(&self, path: &str) -> bool {
        self.snapshot.journal.facts.contains_key(path)
    }

    pub fn has_any_under(&self, path: &str) -> bool {
        let prefix = format!("{path}/");
        self.snapshot
            .journal
            .facts
            .range(prefix.clone()..)
            .next()
            .is_some_and(|(first, _)| first.starts_with(&prefix))
    }

    pub fn fact<T: DeserializeOwned>(&self, path: &str) -> Option<T> {
        self.decode(path, self.snapshot.journal.facts.get(path)?)
    }

    /// The facts below a path, oldest first.
    pub fn facts_under<T: DeserializeOwned>(&self, path: &str) -> Vec<T> {
        self.snapshot
            .journal
            .under(path)
            .into_iter()
            .filter_map(|fact| self.decode(path, fact))
            .collect()
    }

    fn decode<T: DeserializeOwned>(&self, path: &str, fact: &Fact) -> Option<T> {
        T::deserialize(&fact.value)
            .inspect_err(|error| _ = self.unreadable.set(format!("`{path}` ({error})")))
            .ok()
    }

    /// What the workflow made of such a fact is what it makes of a missing one, and would repeat a step that has run.
    fn stop_at_an_unreadable_fact(&mut self) {
        let Some(fact) = self.unreadable.take() else {
            return;
        };
        let message = format!(
            "This version of socratic cannot read the run's record of {}, so nothing is run. Go on with the version that \
             wrote it, or start a new run. Its documents and your files are not affected.",
            crate::text::headline(&fact, 300)
        );

        self.needs.clear();
        self.stale.clear();
        self.view.finished = false;
        self.view
            .offers
            .retain(|offer| offer.kind.only_shows() || offer.kind == ActionKind::Abandon);
        self.view.diagnostics = vec![Diagnostic::new(
            DiagnosticCode::Failed,
            self.home(),
            message,
        )];
    }

    /// The user's files that differ from those of a verdict. Asking has the engine keep looking.
    pub fn departures_from(&mut self, basis: &Basis) -> Option<&'s [String]> {
        self.view.basis = Some(basis.clone());
        match &self.snapshot.live.compared {
            Some((compared, changed)) if compared == basis => changed.as_deref(),
            _ => Some(&[]),
        }
    }

    /// Whether steps are running or about to.
    pub fn is_busy(&self) -> bool {
        self.snapshot.live.armed || !self.snapshot.live.running.is_empty()
    }

    pub fn home(&self) -> Place {
        self.view.home.clone()
    }

    pub fn show(&mut self, item: Diagnostic) {
        self.view.diagnostics.push(item);
    }

    pub fn offer(&mut self, offer: Offer) {
        self.view.offers.push(offer);
    }

    pub fn mark(&mut self, place: Place, kind: MarkKind) {
        self.view.marks.push(Mark { place, kind });
    }

    /// Shows why the run stands here, and halts.
    pub fn stop<T>(
        &mut self,
        code: DiagnosticCode,
        place: Place,
        message: impl Into<String>,
    ) -> Flow<T> {
        self.show(Diagnostic::new(code, place, message));
        Err(Halt)
    }

    /// Waits for one of the offers that have been made.
    pub fn gate<T>(&mut self, place: Place, message: impl Into<String>) -> Flow<T> {
        self.stop(DiagnosticCode::Gate, place, message)
    }

    /// Halts until the user has acknowledged a warning.
    pub fn acknowledge(&mut self, path: &str, place: Place, warning: &str) -> Flow<()> {
        if self.has(path) {
            return Ok(());
        }
        self.offer(
            Offer::fixed(
                ActionKind::Proceed,
                "Proceed anyway",
                Transaction::go().fact(path, true),
            )
            .subject(path)
            .about([warning])
            .lens(place.clone()),
        );
        self.gate(place, warning)
    }

    /// Lets a loop go round again only within its bound. The user can grant as many rounds more.
    pub fn bounded(&mut self, path: &str, used: usize, bound: usize, what: &str) -> Flow<()> {
        let allowed = self.fact(path).unwrap_or(bound);
        if used < allowed {
            return Ok(());
        }
        let more = Transaction::go().fact(path, used + bound);
        self.offer(
            Offer::fixed(
                ActionKind::Resume,
                format!("Resume, for up to {bound} more {what}"),
                more,
            )
            .subject(path)
            .about([used.to_string()]),
        );
        self.stop(
            DiagnosticCode::Paused,
            self.home(),
            format!("Stopped after {used} {what}. Resume allows {bound} more."),
        )
    }

    /// What the user has asked for under `path`. While nothing runs, they can take it back.
    pub fn request<T: DeserializeOwned>(&mut self, path: &str, what: &str) -> Option<T> {
        let request = self.fact(path)?;
        if !self.is_busy() {
            self.offer(
                Offer::fixed(
                    ActionKind::Keep,
                    format!("Keep as is: drop the {what}"),
                    Transaction::default().forget(path),
                )
                .subject(path),
            );
        }
        Some(request)
    }
}
