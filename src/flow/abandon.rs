//! Giving up a run whose workflow has no way of its own to say so.

use super::{Cx, request_key};
use crate::journal::{Key, KeyPath, Transaction};
use crate::view::{ActionKind, Offer, View};

const ABANDONED: Key<bool> = Key::new("abandoned");

impl Cx<'_> {
    pub(super) fn allow_abandoning(&mut self) {
        if self.has(&ABANDONED) {
            let View { files, home, .. } = std::mem::take(&mut self.view);
            self.view = View {
                status: "abandoned".to_owned(),
                finished: true,
                files,
                home,
                ..View::default()
            };
            self.needs.clear();
            return;
        }

        let was_started_here = self.has(&request_key::<()>());
        if was_started_here && !self.view.finished && !self.view.status_is_written {
            let abandon = Transaction::default()
                .cancelling(&KeyPath::ROOT)
                .withdraw_approval()
                .fact(&ABANDONED, true)
                .notice(
                    "The run is abandoned. Its documents, branches and worktrees are as they were.",
                );
            self.offer(Offer::fixed(ActionKind::Abandon, "Abandon run", abandon).at(self.home()));
        }
    }
}
