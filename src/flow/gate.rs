//! The ways in which a run stops for the user.

use super::{Cx, Flow, Halt};
use crate::journal::{Key, Transaction};
use crate::view::{ActionKind, Diagnostic, DiagnosticCode, Offer, Place};
use serde::de::DeserializeOwned;

impl Cx<'_> {
    /// Shows why the run stands here, and halts.
    pub fn stop<T>(
        &mut self,
        code: DiagnosticCode,
        place: Place,
        message: impl Into<String>,
    ) -> Flow<T> {
        self.show(Diagnostic::new(code, place, message));
        Err(Halt::Stopped)
    }

    /// Halts until the user takes one of the offers that have been made.
    pub fn gate<T>(&mut self, place: Place, message: impl Into<String>) -> Flow<T> {
        self.stop(DiagnosticCode::Gate, place, message)
    }

    /// Halts until the user has acknowledged a warning. `alternatives` are offered beside that.
    pub fn acknowledge(
        &mut self,
        key: &Key<bool>,
        place: Place,
        warning: &str,
        alternatives: impl IntoIterator<Item = Offer>,
    ) -> Flow<()> {
        if self.has(key) {
            return Ok(());
        }

        let proceed = Offer::fixed(
            ActionKind::Proceed,
            "Proceed anyway",
            Transaction::go().fact(key, true),
        );
        self.offer(
            proceed
                .subject(key.as_str())
                .about([warning])
                .lens(place.clone()),
        );
        self.view.offers.extend(alternatives);
        self.gate(place, warning)
    }

    /// Lets a loop go round again only within its bound. The user can allow as many rounds more, or
    /// take one of the `alternatives`. `unit` names the rounds, such as "questions".
    pub fn bounded(
        &mut self,
        key: &Key<usize>,
        used: usize,
        bound: usize,
        unit: &str,
        alternatives: impl IntoIterator<Item = Offer>,
    ) -> Flow<()> {
        let allowed = self.fact(key).unwrap_or(bound);
        if used < allowed {
            return Ok(());
        }

        let title = format!("Resume, for up to {bound} more {unit}");
        let resume = Offer::fixed(
            ActionKind::Resume,
            title,
            Transaction::go().fact(key, used + bound),
        );
        self.offer(resume.subject(key.as_str()).about([used.to_string()]));
        self.view.offers.extend(alternatives);

        let message = format!("Stopped after {used} {unit}. Resume allows {bound} more.");
        self.stop(DiagnosticCode::Paused, self.home(), message)
    }

    /// What the user has asked for, if they have. While nothing runs, they can take it back.
    pub fn request<T: DeserializeOwned>(&mut self, key: &Key<T>, what: &str) -> Option<T> {
        let request = self.fact(key)?;

        if !self.is_busy() {
            let title = format!("Keep as is: drop the {what}");
            let keep = Offer::fixed(ActionKind::Keep, title, Transaction::default().forget(key));
            self.offer(keep.subject(key.as_str()));
        }
        Some(request)
    }

    /// Stops if `socratic.toml` or an instruction file cannot be used.
    pub(super) fn require_usable_project(&mut self) -> Flow<()> {
        match &self.project.fault {
            Some(fault) => self.stop(DiagnosticCode::Format, self.home(), fault),
            None => Ok(()),
        }
    }
}
