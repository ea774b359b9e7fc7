//! What is read from GitHub, and published there under the user's name.

use regex::Regex;
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

static ISSUE_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let repository = r"[\w-]+/\.?[\w-][\w.-]*";
    let url = format!(
        r"(?:https?://)?(?:www\.)?(?<host>[\w.-]+)(?::\d+)?/(?<in_url>{repository})/(?:issues|pull)/"
    );
    crate::text::pattern(&format!(
        r"^(?:#?|(?<named>{repository})#|{url})(?<number>\d+)/?(?:[?#].*)?$"
    ))
});

/// An issue as a user names it: `12`, `#12`, `owner/name#12`, or its URL.
#[derive(Clone, Debug, PartialEq)]
pub struct IssueRef {
    pub host: Option<String>,
    pub repository: Option<String>,
    pub number: u64,
}

impl IssueRef {
    pub fn parse(text: &str) -> Option<Self> {
        let found = ISSUE_NAME.captures(text.trim())?;
        let part = |name: &str| found.name(name).map(|part| part.as_str().to_owned());
        Some(Self {
            host: part("host"),
            repository: part("named").or(part("in_url")),
            number: found["number"].parse().ok()?,
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Remote {
    /// `owner/name` of where issues and pull requests go: for a fork, its parent.
    pub repository: String,
    pub default_branch: String,
    pub can_push: bool,
    /// It is one of the clone's remotes, so its branches are known.
    pub is_tracked: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Issue {
    /// None for a local file.
    pub number: Option<u64>,
    /// For one on GitHub, what names it in a pull request: `#12`, or `owner/name#12` in another repository.
    pub label: String,
    pub title: String,
    pub body: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Filed {
    pub number: u64,
    pub id: u64,
    pub url: String,
}

/// Something new on GitHub. The daemon looks first whether it exists already, so that a crash or a
/// lost reply makes no duplicate.
#[derive(Clone, Debug)]
pub enum Publication {
    /// The marker goes into a comment, by which an issue made after `since` is found again.
    Issue {
        title: String,
        body: String,
        marker: String,
        since: String,
    },
    /// Pushes the commit as the branch.
    PullRequest {
        title: String,
        body: String,
        branch: String,
        commit: String,
        base: String,
    },
}

/// GitHub wants the first issue's number, and the second one's id.
#[derive(Clone, Debug)]
pub enum IssueLink {
    SubIssue { parent: u64, child: u64 },
    BlockedBy { issue: u64, blocker: u64 },
}
