//! Keeps a verdict in step with the user's files, which are compared with the tree that it was
//! reached on.

use super::run::Departures;
use super::{Engine, RunKey};
use crate::config::Env;
use crate::worktree;
use std::time::Instant;

/// The result of [`Engine::comparison`], to be handed to [`Engine::note_comparison`].
pub struct Compared {
    run: RunKey,
    departures: Departures,
}

impl Engine {
    /// The comparison that a run with a verdict needs. It runs git, and can be made on another thread.
    pub fn comparison(
        &self,
        key: RunKey,
        env: &Env,
    ) -> Option<impl FnOnce() -> Compared + Send + use<>> {
        let run = self.runs.get(&key)?;
        let basis = run.view.basis.clone()?;
        let env = env.clone();
        let scope = run.scope.clone();
        let folder = run.folder.clone();
        let span = run.span.clone();

        Some(move || {
            let checked_at = Instant::now();
            let files = span.in_scope(|| worktree::departures(&env, &scope, &folder, &basis));
            if let Err(error) = &files {
                tracing::warn!(parent: &span, "{error:#}");
            }
            Compared {
                run: key,
                departures: Departures {
                    checked_at,
                    basis,
                    files: files.ok(),
                },
            }
        })
    }

    pub fn note_comparison(&mut self, compared: Compared) {
        let Compared {
            run: key,
            departures: new,
        } = compared;
        let Some(run) = self.runs.get_mut(&key) else {
            return;
        };

        match &run.departures {
            // Comparisons on other threads can end in any order.
            Some(last) if last.checked_at > new.checked_at => return,
            Some(last) if last.basis == new.basis && last.files == new.files => {}
            _ => {
                self.to_evaluate.insert(key);
            }
        }
        run.departures = Some(new);
    }

    /// Compares at once, for a user who is about to read the verdict or act on it.
    pub fn compare_now(&mut self, key: RunKey, env: &Env) {
        if let Some(compare) = self.comparison(key, env) {
            self.note_comparison(compare());
        }
    }
}
