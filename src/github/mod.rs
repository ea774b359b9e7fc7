//! GitHub over REST: which repository is meant, reading issues, and publishing without duplicates.

pub mod address;
mod api;

use crate::config::Caller;
use crate::flow::{Filed, Issue, IssueRef, Publication, Remote};
use crate::git::Git;
use crate::job::Cancel;
use crate::store::Scope;
use anyhow::{Context, Result, bail, ensure};
use api::{Api, Say};
use serde_json::{Value, json};
use std::collections::BTreeSet;

pub struct Github<'g> {
    api: Api<'g>,
    git: Git<'g>,
    host: String,
    /// As GitHub describes the repository that is pushed to, and the one that gets new issues and pull requests.
    origin: Value,
    target: Value,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or("").to_owned()
}

fn filed(value: &Value) -> Value {
    json!(Filed {
        number: value["number"].as_u64().unwrap_or(0),
        id: value["id"].as_u64().unwrap_or(0),
        url: text(&value["html_url"])
    })
}

impl<'g> Github<'g> {
    /// Nothing if `origin` is not on GitHub.
    pub fn find(
        caller: &'g Caller,
        scope: &Scope,
        cancel: &'g Cancel,
        say: Say<'g>,
    ) -> Result<Option<Self>> {
        let git = Git::new(&caller.env, &scope.top);
        let remote = |name: &str| {
            address::parse(
                &git.text(&["config", "--get", &format!("remote.{name}.url")])
                    .ok()
                    .filter(|_| scope.is_repository())?,
            )
        };
        let Some((host, name, url)) = remote("origin")
            .and_then(|(host, name)| Some((address::api_url(caller, &host)?, host, name)))
            .map(|(url, host, name)| (host, name, url))
        else {
            return Ok(None);
        };
        let api = Api::new(caller, url, address::token(caller, &host)?, cancel, say)?;
        let origin = api.get(&format!("/repos/{name}"))?;
        let target = match remote("upstream").filter(|(other, _)| *other == host) {
            Some((_, upstream)) => api.get(&format!("/repos/{upstream}"))?,
            None => origin
                .get("parent")
                .filter(|parent| parent.is_object())
                .unwrap_or(&origin)
                .clone(),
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
        say: Say<'g>,
    ) -> Result<Self> {
        Self::find(caller, scope, cancel, say)?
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

    /// The repository that has an issue. A bare number is the clone's own, unless that is a fork with no issues.
    fn repository_of(&self, issue: &IssueRef) -> Result<String> {
        if let Some(host) = issue
            .host
            .as_ref()
            .filter(|host| !host.eq_ignore_ascii_case(&self.host))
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

    /// An issue's sub-issues or blockers. Older servers have neither, and answer as for a path that does not exist.
    fn linked(&self, repository: &str, number: u64, list: &str) -> Result<Vec<Value>> {
        match self
            .api
            .all(&format!("/repos/{repository}/issues/{number}/{list}"))
        {
            Err(error) if error.is::<api::Missing>() => Ok(Vec::new()),
            listed => listed,
        }
    }

    /// An epic stands for its next phase: the open sub-issues that no open issue blocks. One in another repository is
    /// that repository's work.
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
            if !self
                .linked(repository, child, "dependencies/blocked_by")?
                .iter()
                .any(|blocker| is_open(&blocker))
            {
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
            wanted.extend(
                self.next_phase(&repository, issue.number)?
                    .into_iter()
                    .map(|number| (repository.clone(), number)),
            );
        }
        wanted
            .iter()
            .map(|(repository, number)| self.read_issue(repository, *number))
            .collect()
    }

    /// Does what the `pre-push` hook of Git LFS would, which in the sandbox has neither the network nor a login.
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
    pub fn publish(&self, approved: &str, publication: &Publication) -> Result<Value> {
        if self.target["full_name"] != approved {
            bail!(
                "The remotes now lead to {}, and the approval was for {approved}. Change them back, then retry.",
                text(&self.target["full_name"])
            );
        }
        let link = |path: String, field: &str, id: u64| {
            self.api
                .create(&self.path(&path), "", &json!({field: id}), |other| {
                    other["id"] == id
                })
                .map(|_| json!(true))
        };
        match publication {
            Publication::Issue {
                title,
                body,
                marker,
                since,
            } => {
                // A day's slack covers a clock that is off.
                let since =
                    since.parse::<jiff::Timestamp>()? - jiff::SignedDuration::from_hours(24);
                let (query, marker) = (
                    format!("?state=all&since={since:.0}"),
                    format!("<!-- socratic:{marker} -->"),
                );
                let issue = json!({"title": title, "body": format!("{body}\n\n{marker}")});
                Ok(filed(&self.api.create(
                    &self.path("issues"),
                    &query,
                    &issue,
                    |other| {
                        other["body"]
                            .as_str()
                            .is_some_and(|body| body.contains(&marker))
                    },
                )?))
            }
            Publication::SubIssue { parent, child } => link(
                format!("issues/{parent}/sub_issues"),
                "sub_issue_id",
                *child,
            ),
            Publication::BlockedBy { issue, blocker } => link(
                format!("issues/{issue}/dependencies/blocked_by"),
                "issue_id",
                *blocker,
            ),
            Publication::PullRequest {
                title,
                body,
                branch,
                commit,
                base,
            } => {
                self.upload_large_files(commit)?;
                let target = format!("{commit}:refs/heads/{branch}");
                self.git.change(
                    &[
                        "push",
                        "--quiet",
                        "--no-verify",
                        "--no-follow-tags",
                        "--recurse-submodules=no",
                        "origin",
                        &target,
                    ],
                    b"",
                )?;
                let head = format!("{}:{branch}", text(&self.origin["owner"]["login"]));
                let request = json!({"title": title, "body": body, "head": head, "base": base});
                Ok(filed(&self.api.create(
                    &self.path("pulls"),
                    &format!("?state=all&head={head}"),
                    &request,
                    |other| other["head"]["sha"] == *commit,
                )?))
            }
        }
    }
}
