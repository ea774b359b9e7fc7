//! GitHub over REST: which repository is meant, reading issues, and publishing without duplicates.

pub mod address;
mod api;

use crate::agents::Cancel;
use crate::config::Caller;
use crate::flow::{Filed, Issue, Publication, Remote};
use crate::git::Git;
use crate::store::Scope;
use anyhow::{Context, Result, bail, ensure};
use api::Api;
use serde_json::{Value, json};

pub struct Github<'g> {
    api: Api<'g>,
    git: Git<'g>,
    /// As GitHub describes the repository that is pushed to, and the one that has the issues.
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
    pub fn find(caller: &'g Caller, scope: &Scope, cancel: &'g Cancel) -> Result<Option<Self>> {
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
        let api = Api::new(caller, url, address::token(caller, &host)?, cancel)?;
        let origin = api.get(&format!("/repos/{name}"))?;
        let target = match remote("upstream").filter(|(other, _)| *other == host) {
            Some((_, upstream)) => api.get(&format!("/repos/{upstream}"))?,
            None => origin.get("parent").filter(|parent| parent.is_object()).unwrap_or(&origin).clone(),
        };
        Ok(Some(Self { api, git, origin, target }))
    }

    pub fn require(caller: &'g Caller, scope: &Scope, cancel: &'g Cancel) -> Result<Self> {
        Self::find(caller, scope, cancel)?
            .context("This repository has no `origin` on GitHub. Add one, or give a file in place of an issue. For GitHub Enterprise, set `api_url` under [github] in the settings")
    }

    pub fn remote(&self) -> Remote {
        Remote {
            repository: text(&self.target["full_name"]),
            default_branch: text(&self.target["default_branch"]),
            can_push: self.origin["permissions"]["push"] != false,
            is_tracked: self.origin == self.target
                || self.git.text(&["config", "--get", "remote.upstream.url"]).is_ok(),
        }
    }

    fn path(&self, rest: &str) -> String {
        format!("/repos/{}/{rest}", text(&self.target["full_name"]))
    }

    pub fn issue(&self, number: u64) -> Result<Issue> {
        let issue = self.api.get(&self.path(&format!("issues/{number}")))?;
        ensure!(issue["pull_request"].is_null(), "#{number} is a pull request, not an issue.");
        Ok(Issue {
            number: Some(number),
            label: format!("#{number}"),
            title: text(&issue["title"]),
            body: text(&issue["body"]),
        })
    }

    /// An epic stands for its next phase: the open sub-issues that no open issue blocks.
    pub fn issues(&self, numbers: &[u64]) -> Result<Vec<Issue>> {
        let is_open = |issue: &Value| issue["state"] == "open";
        let mut wanted = Vec::new();
        for number in numbers {
            let children = self
                .api
                .all(&self.path(&format!("issues/{number}/sub_issues")))
                .or_else(|error| if api::is_missing(&error) { Ok(Vec::new()) } else { Err(error) })?;
            let before = wanted.len();
            for child in children.iter().filter(|child| is_open(child)).filter_map(|child| child["number"].as_u64()) {
                wanted.extend(
                    (!self
                        .api
                        .all(&self.path(&format!("issues/{child}/dependencies/blocked_by")))?
                        .iter()
                        .any(is_open))
                    .then_some(child),
                );
            }
            ensure!(
                children.is_empty() || wanted.len() > before,
                "Every sub-issue of #{number} is closed or blocked, so there is nothing to build."
            );
            wanted.extend(children.is_empty().then_some(*number));
        }
        wanted.sort_unstable();
        wanted.dedup();
        wanted.into_iter().map(|number| self.issue(number)).collect()
    }

    /// Does what the `pre-push` hook of Git LFS would, which in the sandbox has neither the network nor a login.
    fn upload_large_files(&self, commit: &str) -> Result<()> {
        let git = self.git.clone().with("GIT_LITERAL_PATHSPECS", "0");
        let uses_lfs = git.text(&["grep", "--quiet", "filter=lfs", commit, "--", ":(glob)**/.gitattributes"]).is_ok();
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
            self.api.create(&self.path(&path), "", &json!({field: id}), |other| other["id"] == id).map(|_| json!(true))
        };
        match publication {
            Publication::Issue { title, body, marker, since } => {
                // A day's slack covers a clock that is off.
                let since = since.parse::<jiff::Timestamp>()? - jiff::SignedDuration::from_hours(24);
                let (query, marker) = (format!("?state=all&since={since:.0}"), format!("<!-- socratic:{marker} -->"));
                let issue = json!({"title": title, "body": format!("{body}\n\n{marker}")});
                Ok(filed(&self.api.create(&self.path("issues"), &query, &issue, |other| {
                    other["body"].as_str().is_some_and(|body| body.contains(&marker))
                })?))
            }
            Publication::SubIssue { parent, child } => {
                link(format!("issues/{parent}/sub_issues"), "sub_issue_id", *child)
            }
            Publication::BlockedBy { issue, blocker } => {
                link(format!("issues/{issue}/dependencies/blocked_by"), "issue_id", *blocker)
            }
            Publication::PullRequest { title, body, branch, commit, base } => {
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
