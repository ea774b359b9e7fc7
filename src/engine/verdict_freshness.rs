//! Keeps a verdict in step with the user's files, which are compared with the tree that it was reached on.

use super::{Engine, RunKey};
use crate::config::Env;
use crate::view::Basis;
use crate::worktree::departures;
use std::time::Instant;

/// What a look at the checkout has found.
pub struct Compared {
    run: RunKey,
    began: Instant,
    pub(super) basis: Basis,
    /// The files that differ, unless that cannot be told.
    pub(super) changed: Option<Vec<String>>,
}

impl Engine {
    /// The look that a run with a verdict needs. It runs git, and may be taken on another thread.
    pub fn comparison(
        &self,
        key: RunKey,
        env: &Env,
    ) -> Option<impl FnOnce() -> Compared + Send + use<>> {
        let run = self.runs.get(&key)?;
        let (basis, env, scope, folder) = (
            run.view.basis.clone()?,
            env.clone(),
            run.scope.clone(),
            run.folder.clone(),
        );
        Some(move || {
            let began = Instant::now();
            let changed = departures(&env, &scope, &folder, &basis)
                .inspect_err(|error| tracing::warn!("{error:#}"))
                .ok();
            Compared {
                run: key,
                began,
                basis,
                changed,
            }
        })
    }

    pub fn note_comparison(&mut self, compared: Compared) {
        let Some(run) = self.runs.get_mut(&compared.run) else {
            return;
        };
        if run
            .compared
            .as_ref()
            .is_some_and(|last| last.began > compared.began)
        {
            return;
        }
        if run
            .compared
            .as_ref()
            .is_none_or(|last| (&last.basis, &last.changed) != (&compared.basis, &compared.changed))
        {
            self.to_evaluate.insert(compared.run);
        }
        run.compared = Some(compared);
    }

    /// Takes that look now, for a user who is about to read the verdict or act on it.
    pub fn compare_now(&mut self, key: RunKey, env: &Env) {
        if let Some(compare) = self.comparison(key, env) {
            self.note_comparison(compare());
        }
    }
}
