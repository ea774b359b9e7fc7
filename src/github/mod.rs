//! GitHub over REST: which repository is meant, reading issues, and publishing without duplicates.

pub mod address;
mod api;

use crate::config::Caller;
use crate::flow::{Filed, Issue, IssueLink, IssueRef, Publication, Remote};
use crate::git::Git;
use crate::job::Cancel;
use crate::store::Scope;
use anyhow::{Context, Result, bail, ensure};
use api::{Notify, RestApi};
use serde_json::{Value, json};
use std::collections::BTreeSet;

pub struct Github<'g> {
    api: RestApi<'g>,
    git: Git<'g>,
    host: String,
    /// As GitHub describes the repository that is pushed to, and the one that gets new issues and
    /// pull requests.
    origin: Value,
    target: Value,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or("").to_owned()
}

fn filed(value: &Value) -> Filed {
    Filed {
        number: value["number"].as_u64().unwrap_or(0),
        id: value["id"].as_u64().unwrap_or(0),
        url: text(&value["html_url"]),
    }
}

/// The host and `owner/name` that a remote leads to.
fn remote_address(git: &Git, remote: &str) -> Option<(String, String)> {
    let url = git.text(&["config", "--get", &format!("remote.{remote}.url")]);
    address::parse(&url.ok()?)
}

impl<'g> Github<'g> {
    /// Returns none if `origin` is not on GitHub.
    pub fn find(
        caller: &'g Caller,
        scope: &Scope,
        cancel: &'g Cancel,
        notify: Notify<'g>,
    ) -> Result<Option<Self>> {
        if !scope.is_repository() {
            return Ok(None);
        }

        let git = Git::new(&caller.env, &scope.top);
        let Some((host, name)) = remote_address(&git, "origin") else {
            return Ok(None);
        };
        let Some(url) = address::api_url(caller, &host) else {
            return Ok(None);
        };
        let api = RestApi::new(caller, url, address::token(caller, &host)?, cancel, notify)?;

        let origin = api.get(&format!("/repos/{name}"))?;
        let target = match remote_address(&git, "upstream") {
            Some((other, upstream)) if other == host => api.get(&format!("/repos/{upstream}"))?,
            _ if origin["parent"].is_object() => origin["parent"].clone(),
            _ => origin.clone(),
        };

        Ok(Some(Self {
            api,
            git,
            host,
            origin,
            target,
        }))
    }

    pub fn require(
        caller: &'g Caller,
        scope: &Scope,
        cancel: &'g Cancel,
        notify: Notify<'g>,
    ) -> Result<Self> {
        Self::find(caller, scope, cancel, notify)?
            .context("This repository has no `origin` on GitHub. Add one, or give a file in place of an issue. For GitHub Enterprise, set `api_url` under [github] in the settings")
    }

    pub fn remote(&self) -> Remote {
        Remote {
            repository: text(&self.target["full_name"]),
            default_branch: text(&self.target["default_branch"]),
            can_push: self.origin["permissions"]["push"] != false,
            is_tracked: self.origin == self.target
                || self
                    .git
                    .text(&["config", "--get", "remote.upstream.url"])
                    .is_ok(),
        }
    }

    fn path(&self, rest: &str) -> String {
        format!("/repos/{}/{rest}", text(&self.target["full_name"]))
    }

    /// The repository that has an issue. A bare number is the clone's own, unless that is a fork
    /// with no issues.
    fn repository_of(&self, issue: &IssueRef) -> Result<String> {
        if let Some(host) = &issue.host
            && !host.eq_ignore_ascii_case(&self.host)
        {
            bail!(
                "That issue is on {host}, and this repository on {}. Save its text in a file, and give that.",
                self.host
            );
        }

        let own = if self.origin["has_issues"] == true {
            &self.origin
        } else {
            &self.target
        };
        Ok(issue.repository.clone().unwrap_or(text(&own["full_name"])))
    }

    fn read_issue(&self, repository: &str, number: u64) -> Result<Issue> {
        let is_targets = repository.eq_ignore_ascii_case(&text(&self.target["full_name"]));
        let label = format!("{}#{number}", if is_targets { "" } else { repository });

        let issue = self
            .api
            .get(&format!("/repos/{repository}/issues/{number}"))?;
        ensure!(
            issue["pull_request"].is_null(),
            "{label} is a pull request, not an issue."
        );

        Ok(Issue {
            number: Some(number),
            label,
            title: text(&issue["title"]),
            body: text(&issue["body"]),
        })
    }

    pub fn issue(&self, issue: &IssueRef) -> Result<Issue> {
        self.read_issue(&self.repository_of(issue)?, issue.number)
    }

    /// An issue's sub-issues or blockers. Older servers have neither, and answer as for a path that
    /// does not exist.
    fn linked(&self, repository: &str, number: u64, list: &str) -> Result<Vec<Value>> {
        match self
            .api
            .all(&format!("/repos/{repository}/issues/{number}/{list}"))
        {
            Err(error) if error.is::<api::NotFound>() => Ok(Vec::new()),
            listed => listed,
        }
    }

    /// An epic stands for its next phase: the open sub-issues that no open issue blocks. One in
    /// another repository is that repository's work.
    fn next_phase(&self, repository: &str, number: u64) -> Result<Vec<u64>> {
        let children = self.linked(repository, number, "sub_issues")?;
        if children.is_empty() {
            return Ok(vec![number]);
        }

        let is_open = |issue: &&Value| issue["state"] == "open";
        let ending = format!("/repos/{repository}").to_lowercase();
        let (own, foreign): (Vec<&Value>, Vec<&Value>) =
            children.iter().filter(is_open).partition(|child| {
                text(&child["repository_url"])
                    .to_lowercase()
                    .ends_with(&ending)
            });

        let mut ready = Vec::new();
        for child in own.iter().filter_map(|child| child["number"].as_u64()) {
            let blockers = self.linked(repository, child, "dependencies/blocked_by")?;
            if !blockers.iter().any(|blocker| is_open(&blocker)) {
                ready.push(child);
            }
        }

        let elsewhere: String = foreign
            .iter()
            .map(|child| format!(" {} is in another repository.", text(&child["html_url"])))
            .collect();
        ensure!(
            !ready.is_empty(),
            "Every sub-issue of #{number} here is closed or blocked, so there is nothing to build.{elsewhere}"
        );
        Ok(ready)
    }

    pub fn issues(&self, named: &[IssueRef]) -> Result<Vec<Issue>> {
        let mut wanted = BTreeSet::new();
        for issue in named {
            let repository = self.repository_of(issue)?;
            for number in self.next_phase(&repository, issue.number)? {
                wanted.insert((repository.clone(), number));
            }
        }

        wanted
            .iter()
            .map(|(repository, number)| self.read_issue(repository, *number))
            .collect()
    }

    /// Does what the `pre-push` hook of Git LFS would, which in the sandbox has neither the network
    /// nor a login.
    fn upload_large_files(&self, commit: &str) -> Result<()> {
        let git = self.git.clone().with("GIT_LITERAL_PATHSPECS", "0");
        let uses_lfs = git
            .text(&[
                "grep",
                "--quiet",
                "filter=lfs",
                commit,
                "--",
                ":(glob)**/.gitattributes",
            ])
            .is_ok();

        if uses_lfs && self.git.text(&["config", "filter.lfs.clean"]).is_ok() {
            self.git.change(&["lfs", "push", "origin", commit], b"")?;
        }
        Ok(())
    }

    /// `approved` is the repository that the gate named.
    fn require_target(&self, approved: &str) -> Result<()> {
        if self.target["full_name"] != approved {
            bail!(
                "The remotes now lead to {}, and the approval was for {approved}. Change them back, then retry.",
                text(&self.target["full_name"])
            );
        }

        Ok(())
    }

    pub fn publish(&self, approved: &str, publication: &Publication) -> Result<Filed> {
        self.require_target(approved)?;

        match publication {
            Publication::Issue {
                title,
                body,
                marker,
                since,
            } => self.file_issue(title, body, marker, since),
            Publication::PullRequest {
                title,
                body,
                branch,
                commit,
                base,
            } => {
                self.push(commit, branch)?;
                let head = format!("{}:{branch}", text(&self.origin["owner"]["login"]));
                let request = json!({"title": title, "body": body, "head": head, "base": base});

                let query = format!("?state=all&head={head}");
                let is_it = |other: &Value| other["head"]["sha"] == *commit;
                let opened = self
                    .api
                    .create(&self.path("pulls"), &query, &request, is_it)?;
                Ok(filed(&opened))
            }
        }
    }

    /// The marker tells an issue that an earlier try has filed, at some time after `since`.
    fn file_issue(&self, title: &str, body: &str, marker: &str, since: &str) -> Result<Filed> {
        // A day's slack covers a clock that is off.
        let since = since.parse::<jiff::Timestamp>()? - jiff::SignedDuration::from_hours(24);
        let query = format!("?state=all&since={since:.0}");

        let marker = format!("<!-- socratic:{marker} -->");
        let issue = json!({"title": title, "body": format!("{body}\n\n{marker}")});
        let is_it = |other: &Value| text(&other["body"]).contains(&marker);
        let created = self
            .api
            .create(&self.path("issues"), &query, &issue, is_it)?;
        Ok(filed(&created))
    }

    pub fn link(&self, approved: &str, link: &IssueLink) -> Result<()> {
        self.require_target(approved)?;

        let (list, field, id) = match *link {
            IssueLink::SubIssue { parent, child } => {
                (format!("issues/{parent}/sub_issues"), "sub_issue_id", child)
            }
            IssueLink::BlockedBy { issue, blocker } => (
                format!("issues/{issue}/dependencies/blocked_by"),
                "issue_id",
                blocker,
            ),
        };
        let is_it = |other: &Value| other["id"] == id;
        self.api
            .create(&self.path(&list), "", &json!({field: id}), is_it)?;
        Ok(())
    }

    fn push(&self, commit: &str, branch: &str) -> Result<()> {
        self.upload_large_files(commit)?;

        let refspec = format!("{commit}:refs/heads/{branch}");
        let words = [
            "push",
            "--quiet",
            "--no-verify",
            "--no-follow-tags",
            "--recurse-submodules=no",
            "origin",
            &refspec,
        ];
        self.git.change(&words, b"")?;
        Ok(())
    }
}
