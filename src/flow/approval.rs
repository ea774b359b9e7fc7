//! Approval: the only code that can make a [`Permit`].

use super::brief::Brief;
use super::{Cx, Flow};
use crate::doc::render;
use crate::journal::{Grant, Key, KeyPath, ListKey, Reveal, Transaction};
use crate::text::{self, diff};
use crate::view::{ActionKind, Input, Offer, Place};
use std::rc::Rc;
use std::sync::Arc;

const APPROVAL: Key<Brief> = Key::new("approval");
/// The subject of the action with which the user confirmed.
const CONFIRMED_AS: Key<String> = Key::new("approval/way");
const ALLOWED: ListKey<Grant> = ListKey::new("approval/allowed");
const REFUSED: ListKey<Grant> = ListKey::new("approval/refused");

/// How much of a difference a gate's message shows.
const LONGEST_DIFFERENCE: usize = 1500;

/// The user's leave to write, for one brief. Write tools and commands cannot be had without one.
#[derive(Clone, Debug)]
pub struct Permit {
    brief: Arc<Brief>,
    grants: Vec<Grant>,
    refused: Vec<Grant>,
    serial: u64,
}

impl Permit {
    /// The stored copy of what was approved.
    pub fn brief(&self) -> &Brief {
        &self.brief
    }

    pub fn grants(&self) -> &[Grant] {
        &self.grants
    }

    pub fn refuses(&self, grant: &Grant) -> bool {
        self.refused.contains(grant)
    }

    /// Tells this approval from an earlier one of the same run.
    pub fn serial(&self) -> u64 {
        self.serial
    }
}

/// One way to confirm a brief.
pub struct ConfirmAction<'a> {
    /// What [`Cx::confirmed_as`] gives afterwards. It is empty for the usual way.
    pub subject: &'a str,
    pub title: &'a str,
}

impl<'a> ConfirmAction<'a> {
    pub fn usual(title: &'a str) -> Self {
        Self { subject: "", title }
    }
}

impl Transaction {
    pub fn withdraw_approval(self) -> Self {
        self.forget(&APPROVAL)
    }

    pub(super) fn allow(self, grant: &Grant) -> Self {
        self.push(&ALLOWED, grant)
    }

    pub(super) fn refuse(self, grant: &Grant) -> Self {
        self.push(&REFUSED, grant)
    }
}

impl Cx<'_> {
    /// The subject of the action with which the user confirmed.
    pub fn confirmed_as(&self) -> String {
        self.fact(&CONFIRMED_AS).unwrap_or_default()
    }

    /// Whether any brief of this run has been approved here. That is no permit.
    pub fn is_approved(&self) -> bool {
        self.has(&APPROVAL)
    }

    /// The permit for the brief that was approved last, for steps that read none of the documents.
    pub fn last_permit(&self) -> Option<Permit> {
        let brief = self.fact(&APPROVAL)?;
        let serial = self.snapshot.journal.get(&APPROVAL)?.serial;

        let mut grants = brief.commands.grants.clone();
        grants.extend(self.list(&ALLOWED));
        Some(Permit {
            brief: Arc::new(brief),
            grants,
            refused: self.list(&REFUSED),
            serial,
        })
    }

    /// [`Self::approve`] for a gate that has one action, with this title, and no other offer.
    pub fn approve_with(&mut self, brief: Brief, title: &str, message: String) -> Flow<Permit> {
        let actions = [ConfirmAction::usual(title)];
        self.approve(
            brief,
            self.home(),
            &actions,
            |_| Transaction::default(),
            |_| Ok(message),
        )
    }

    /// A permit, if the user has approved exactly this brief on this machine. Otherwise a gate.
    ///
    /// `prepare_gate` makes the gate's other offers, and returns its message. `on_confirm` gives
    /// what is written together with the approval.
    pub fn approve(
        &mut self,
        brief: Brief,
        place: Place,
        actions: &[ConfirmAction],
        on_confirm: impl Fn(&Input) -> Transaction + 'static,
        prepare_gate: impl FnOnce(&mut Self) -> Flow<String>,
    ) -> Flow<Permit> {
        self.require_usable_project()?;
        let approved = match self.last_permit() {
            Some(permit) if *permit.brief == brief => return Ok(permit),
            earlier => earlier.map(|permit| permit.brief),
        };

        let mut message = prepare_gate(self)?;
        if let Some(dispute) = self
            .view
            .files
            .iter()
            .find_map(|file| self.snapshot.files.dispute(file))
        {
            let message = format!(
                "Two editors hold different unsaved text. Save one and reload the other.\n{}",
                text::clip(&dispute, LONGEST_DIFFERENCE)
            );
            return self.gate(place, message);
        }

        let changes = approved.map(|approved| diff::hunks(&approved.render(), &brief.render(), 1));
        if let Some(changes) = &changes {
            message += "\nThis has changed since you approved it:\n";
            message += &text::clip(changes, LONGEST_DIFFERENCE);
        }

        let digest = brief.digest();
        let brief = Rc::new(brief);
        self.offer(show_brief(Rc::clone(&brief), changes).about([&digest]));

        let on_confirm = Rc::new(on_confirm);
        for action in actions {
            let offer = confirm(action, Rc::clone(&brief), Rc::clone(&on_confirm)).about([&digest]);
            self.offer(if action.subject.is_empty() {
                offer.lens(place.clone())
            } else {
                offer
            });
        }
        self.gate(place, message)
    }
}

fn show_brief(brief: Rc<Brief>, changes: Option<String>) -> Offer {
    Offer::new(
        ActionKind::Brief,
        "Show brief: all that an approval covers",
        move |_| {
            let mut text = brief.render();
            if let Some(changes) = &changes {
                text += &format!(
                    "## Changed since you approved it\n{}\n",
                    render::fence("diff", changes)
                );
            }
            Ok(Transaction::revealing(Reveal::Text {
                name: "brief.md",
                text,
            }))
        },
    )
}

fn confirm(
    action: &ConfirmAction,
    brief: Rc<Brief>,
    on_confirm: Rc<impl Fn(&Input) -> Transaction + 'static>,
) -> Offer {
    let subject = action.subject.to_owned();
    let approve = move |input: &Input| {
        // Grants and stops belong to the approval before, so they go with it.
        let mut transaction = on_confirm(input)
            .arming()
            .withdraw_approval()
            .lift(&KeyPath::ROOT)
            .fact(&APPROVAL, &*brief);
        if input.flags.network {
            transaction = transaction.allow(&Grant::Network);
        }
        Ok(transaction.fact(&CONFIRMED_AS, &subject))
    };
    Offer::new(ActionKind::Confirm, action.title, approve).subject(action.subject)
}
