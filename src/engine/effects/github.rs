//! Effects on GitHub.

use crate::flow::effect::{FindRemote, LinkIssues, Perform, Publish, ReadIssues};
use crate::flow::{Filed, Issue, Remote, Stop};
use crate::github::Github;
use crate::job::Job;
use anyhow::Result;

fn with_github<T>(job: &Job, work: impl FnOnce(&Github) -> Result<T>) -> Result<T, Stop> {
    let log = |news: &str| job.log(news);
    let github = Github::require(&job.caller, &job.home, &job.cancel, &log)?;
    Ok(work(&github)?)
}

impl Perform<FindRemote> for Job {
    fn perform(&self, _: &FindRemote) -> Result<Option<Remote>, Stop> {
        let log = |news: &str| self.log(news);
        let github = Github::find(&self.caller, &self.home, &self.cancel, &log)?;
        Ok(github.map(|github| github.remote()))
    }
}

impl Perform<ReadIssues> for Job {
    fn perform(&self, effect: &ReadIssues) -> Result<Vec<Issue>, Stop> {
        with_github(self, |github| github.issues(&effect.issues))
    }
}

impl Perform<Publish> for Job {
    fn perform(&self, effect: &Publish) -> Result<Filed, Stop> {
        with_github(self, |github| {
            github.publish(&effect.repository, &effect.publication)
        })
    }
}

impl Perform<LinkIssues> for Job {
    fn perform(&self, effect: &LinkIssues) -> Result<bool, Stop> {
        with_github(self, |github| github.link(&effect.repository, &effect.link))?;
        Ok(true)
    }
}
