//! Effects that only look at the repository and the machine.

use crate::agents::{acp, probe};
use crate::flow::effect::{
    CheckRepository, CheckSurface, FindMissing, FindUninstalled, InspectCheckout, Perform,
};
use crate::flow::{Checkout, Preflight, Stop};
use crate::git::{Git, branch, preflight};
use crate::job::Job;
use crate::sandbox::Sandbox;

impl Perform<CheckRepository> for Job {
    fn perform(&self, _: &CheckRepository) -> Result<Preflight, Stop> {
        let warnings = preflight::warnings(&self.caller.env, &self.home)?;
        if warnings.is_empty() {
            self.log("The branch is fine, the work tree is clean, and nothing is left to pull.");
        } else {
            self.log(warnings.join("\n"));
        }

        Ok(Preflight {
            warnings,
            sandboxed: Sandbox::probe(&self.caller.env).works(),
            unfamiliar: acp::unfamiliar_roles(&self.caller),
        })
    }
}

impl Perform<InspectCheckout> for Job {
    fn perform(&self, effect: &InspectCheckout) -> Result<Checkout, Stop> {
        Ok(branch::inspect(
            &self.caller.env,
            &self.home,
            effect.base.as_deref(),
        )?)
    }
}

impl Perform<FindMissing> for Job {
    fn perform(&self, effect: &FindMissing) -> Result<Vec<(String, String)>, Stop> {
        let git = Git::new(&self.caller.env, &self.home.root);
        let exists = |file: &str, name: &str| {
            let source = git.text(&["cat-file", "blob", &format!("{}:./{file}", effect.commit)]);
            source.is_ok_and(|source| file.ends_with(name) || source.contains(name))
        };

        Ok(effect
            .names
            .iter()
            .filter(|(file, name)| !exists(file, name))
            .cloned()
            .collect())
    }
}

impl Perform<FindUninstalled> for Job {
    fn perform(&self, effect: &FindUninstalled) -> Result<Vec<String>, Stop> {
        let programs = effect.programs.iter();
        Ok(programs
            .filter(|name| self.caller.env.which(name).is_none())
            .cloned()
            .collect())
    }
}

impl Perform<CheckSurface> for Job {
    fn perform(&self, effect: &CheckSurface) -> Result<bool, Stop> {
        Ok(probe::check(effect.surface, self)?)
    }
}
