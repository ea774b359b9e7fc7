//! A reviewer's quotes, looked up in what it was given.

use crate::flow::Check;
use crate::text::{self, quote};
use crate::view::finding::Evidence;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Quotation {
    /// The exact words that this is about, as one short passage. Empty only if there are none, as for an omission.
    pub quote: String,
    /// The file that this is about, if it is one of the repository's.
    #[schemars(with = "String")]
    pub path: Option<String>,
    #[schemars(skip)]
    pub evidence: Evidence,
}

/// What a reviewer may quote, besides the files of the repository.
pub struct Grounds {
    /// The text under review, and then its background.
    pub documents: Vec<String>,
    pub diff: String,
}

impl Grounds {
    /// Finds a quote. Its path is corrected to the changed file that has it, or to none if a document has it.
    pub fn verify(&self, cited: &mut Quotation, check: &Check) -> Result<(), String> {
        let found = self.look_up(&mut cited.quote, &mut cited.path, check);
        cited.evidence = found.clone().unwrap_or_default();
        found.map(drop)
    }

    fn look_up(
        &self,
        words: &mut String,
        path: &mut Option<String>,
        check: &Check,
    ) -> Result<Evidence, String> {
        *path = path
            .take()
            .map(|path| {
                path.split(':')
                    .next()
                    .unwrap_or("")
                    .trim()
                    .trim_start_matches("./")
                    .to_owned()
            })
            .filter(|path| !path.is_empty() && !path.starts_with(".socratic/"));
        let source = path.as_deref().map(|path| (check.read)(path));
        let in_diff = |path: &String| self.diff.contains(&format!("--- a/{path}\n"));
        if let (Some(None), Some(path)) = (&source, path.as_ref().filter(|path| !in_diff(path))) {
            return Err(format!("there is no file {path}"));
        }
        if words.trim().is_empty() {
            return Ok(Evidence::Present);
        }
        // Lines that were copied from a diff bring their signs along.
        let signed = words.lines().all(|line| line.starts_with(['+', '-', ' ']));
        let unsigned = signed.then(|| {
            words
                .lines()
                .map(|line| &line[1..])
                .collect::<Vec<_>>()
                .join("\n")
        });
        for form in [Some(words.clone()), unsigned].into_iter().flatten() {
            if let Some(evidence) = self.find(&form, path, source.clone().flatten(), check) {
                *words = form;
                return Ok(evidence);
            }
        }
        Err(format!(
            "“{}” stands nowhere in {}",
            text::headline(words, 200),
            path.as_deref().unwrap_or("what you were given")
        ))
    }

    fn find(
        &self,
        words: &str,
        path: &mut Option<String>,
        source: Option<String>,
        check: &Check,
    ) -> Option<Evidence> {
        if source.is_some_and(|source| quote::contains(&source, words)) {
            return Some(Evidence::Present);
        }
        if let Some(index) = self
            .documents
            .iter()
            .position(|document| quote::contains(document, words))
        {
            *path = None;
            return Some(if index == 0 {
                Evidence::Present
            } else {
                Evidence::Background
            });
        }
        let mut changed = self
            .diff
            .lines()
            .filter_map(|line| line.strip_prefix("+++ b/"));
        if let Some(file) = changed
            .find(|file| (check.read)(file).is_some_and(|source| quote::contains(&source, words)))
        {
            *path = Some(file.to_owned());
            return Some(Evidence::Present);
        }
        let old: Vec<&str> = self
            .diff
            .lines()
            .filter_map(|line| line.strip_prefix(['-', ' ']))
            .collect();
        quote::contains(&old.join("\n"), words).then_some(Evidence::Removed)
    }

    /// Sends what was not found back once. After that it is shown as unverified.
    pub fn object(missing: Vec<String>, check: &Check) -> Result<(), String> {
        if missing.is_empty() || check.asked_before {
            return Ok(());
        }
        Err(format!(
            "Some evidence was not found:\n- {}\nSubmit the whole review again. Copy each quote exactly, as one passage, or drop the finding.",
            missing.join("\n- ")
        ))
    }
}
