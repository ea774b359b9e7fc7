//! What is read from GitHub, and published there under the user's name.

use serde::{Deserialize, Serialize};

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

/// Each looks first whether it has happened already, so that a crash or a lost reply makes no duplicate.
#[derive(Clone, Debug)]
pub enum Publication {
    /// Gives a [`Filed`]. The marker goes into a comment, by which an issue made after `since` is found again.
    Issue {
        title: String,
        body: String,
        marker: String,
        since: String,
    },
    /// `child` and `blocker` are ids, not numbers.
    SubIssue {
        parent: u64,
        child: u64,
    },
    BlockedBy {
        issue: u64,
        blocker: u64,
    },
    /// Pushes the commit as the branch. Gives a [`Filed`].
    PullRequest {
        title: String,
        body: String,
        branch: String,
        commit: String,
        base: String,
    },
}
