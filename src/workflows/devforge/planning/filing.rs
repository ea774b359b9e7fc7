//! Files the approved drafts on GitHub, and links them to each other.

use super::drafts::{self, Draft, EPIC};
use super::keys;
use crate::flow::effect::{LinkIssues, Publish};
use crate::flow::{Brief, Commands, Cx, Filed, Flow, IssueLink, Permit, Publication, Remote};
use crate::text::{self, count};
use std::collections::BTreeMap;

/// The issues on GitHub, by the numbers of their drafts.
pub type FiledIssues = BTreeMap<usize, Filed>;

/// The title of a draft's part of the brief.
fn part_title(draft: &Draft) -> String {
    format!("{}: {}", drafts::reference(draft.number), draft.title)
}

pub fn approve(cx: &mut Cx, remote: &Remote, folder: &str, drafts: &[Draft]) -> Flow<Permit> {
    let mut brief =
        Brief::new(cx.project, Commands::default()).with("Filed in", remote.repository.clone());
    for draft in drafts {
        brief = brief.with(&part_title(draft), draft.body.clone());
    }

    let message = format!(
        "Read and edit the drafts in {folder}/. Confirming files {} in {} under your name.",
        count(drafts.len(), "issue"),
        remote.repository
    );
    cx.approve_with(brief, "Confirm, and file the issues", message)
}

pub struct Filing<'f> {
    pub permit: &'f Permit,
    pub remote: &'f Remote,
    /// When the run was started, which tells its issues from any other run's.
    pub started: &'f str,
}

impl Filing<'_> {
    /// Files the drafts in order, so that each can refer to those before it.
    pub fn run(&self, cx: &mut Cx, drafts: &[Draft]) -> Flow<FiledIssues> {
        let mut filed = FiledIssues::new();
        for draft in drafts {
            let issue = self.file(cx, draft, &filed)?;
            self.link(cx, draft, &issue, &filed)?;
            filed.insert(draft.number, issue);
        }
        Ok(filed)
    }

    fn file(&self, cx: &mut Cx, draft: &Draft, earlier: &FiledIssues) -> Flow<Filed> {
        let mut body = self.permit.brief().part(&part_title(draft)).to_owned();
        for (&number, issue) in earlier {
            body = body.replace(&drafts::reference(number), &format!("#{}", issue.number));
        }

        let publish = Publish {
            permit: self.permit.clone(),
            repository: self.remote.repository.clone(),
            publication: Publication::Issue {
                title: draft.title.clone(),
                body,
                marker: text::digest([cx.name, self.started, &draft.number.to_string()]),
                since: self.started.to_owned(),
            },
        };
        let label = format!("Filing “{}”", text::headline(&draft.title, 50));
        cx.effect(&keys::filed(draft.number), &label, publish)
    }

    fn link(&self, cx: &mut Cx, draft: &Draft, issue: &Filed, earlier: &FiledIssues) -> Flow<()> {
        let add = |link| LinkIssues {
            permit: self.permit.clone(),
            repository: self.remote.repository.clone(),
            link,
        };

        if let Some(epic) = earlier.get(&EPIC) {
            let link = IssueLink::SubIssue {
                parent: epic.number,
                child: issue.id,
            };
            cx.effect(
                &keys::linked_to_epic(draft.number),
                "Linking it to the epic",
                add(link),
            )?;
        }

        for blocker in draft
            .depends_on
            .iter()
            .filter_map(|other| earlier.get(other))
        {
            let link = IssueLink::BlockedBy {
                issue: issue.number,
                blocker: blocker.id,
            };
            let key = keys::linked_to_blocker(draft.number, blocker);
            cx.effect(&key, "Linking what blocks it", add(link))?;
        }
        Ok(())
    }
}
