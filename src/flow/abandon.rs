//! Giving up a run whose workflow has no way of its own to say so.

use super::{Cx, REQUEST, Transaction};
use crate::view::{ActionKind, Offer, View};

const ABANDONED: &str = "abandoned";

impl Cx<'_> {
    pub(super) fn allow_abandoning(&mut self) {
        if self.has(ABANDONED) {
            let View { files, home, .. } = std::mem::take(&mut self.view);
            self.view = View {
                status: ABANDONED.to_owned(),
                finished: true,
                files,
                home,
                ..View::default()
            };
            self.needs.clear();
        } else if self.has(REQUEST) && !self.view.finished && !self.view.status_is_written {
            let abandon = Transaction::default()
                .cancelling("")
                .withdraw_approval()
                .fact(ABANDONED, true);
            let abandon = abandon.notice(
                "The run is abandoned. Its documents, branches and worktrees are as they were.",
            );
            self.offer(Offer::fixed(ActionKind::Abandon, "Abandon run", abandon).at(self.home()));
        }
    }
}
