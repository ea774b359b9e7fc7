//! The production code that a run has changed, and other versions of it to run the tests on.

use crate::config::file_patterns;
use crate::flow::Permit;
use crate::git::changes::ChangeLog;
use crate::git::versions::{Change, Merge, Version, Versions};
use crate::git::{Git, compare};
use crate::job::Job;
use crate::platform::FileKind;
use crate::proof::{TestRef, hunks, sides};
use crate::store::disk;
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The longest file that is kept of a stub.
const LONGEST_SOURCE: u64 = 2 << 20;

/// What stands in place of the worktree's files. None is no file.
pub type Variant = BTreeMap<PathBuf, Option<Version>>;

/// The text of each changed file of production code at some moment.
type Sources = BTreeMap<PathBuf, String>;

pub struct Code<'c> {
    job: &'c Job,
    /// The worktree as it stands.
    pub tree: String,
    pub versions: Versions,
    pub changes: Vec<Change>,
    /// Whether all that has changed is documentation.
    pub is_documentation: bool,
}

fn is_rust(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "rs")
}

impl<'c> Code<'c> {
    /// `committed` is the range of commits in which a task has brought earlier work of the run into the checkout.
    pub fn read(
        job: &'c Job,
        permit: &Permit,
        tests: &[TestRef],
        committed: Option<&[String; 2]>,
    ) -> Result<Self> {
        let (worktree, log) = (job.worktree()?, ChangeLog::view(&job.home, &job.folder)?);
        let tree = worktree.snapshot()?.tree;
        let (mut changes, versions) = worktree.all_work(&tree, log)?;
        if let Some([from, to]) = committed.filter(|_| worktree.is_on_the_checkout()) {
            let git = Git::new(&job.caller.env, &job.home.top);
            for earlier in compare::between_commits(&git, from, to, &versions)? {
                match changes
                    .iter_mut()
                    .find(|change| change.path == earlier.path)
                {
                    Some(later) => later.before = earlier.before,
                    None => changes.push(earlier),
                }
            }
        }

        let named = file_patterns::matcher(&super::patterns(job, permit, |commands| {
            &commands.test_files
        }))?;
        let holds_a_test =
            |file: &str| tests.iter().any(|test| test.file == file) && !is_rust(Path::new(file));
        let is_for_tests =
            |file: &str| sides::is_for_tests(file) || named.is_match(file) || holds_a_test(file);
        let files: Vec<String> = changes
            .iter()
            .map(|change| job.home.name_of(&change.path))
            .collect();

        let readers = files
            .iter()
            .filter(|file| is_for_tests(file))
            .chain(tests.iter().map(|test| &test.file));
        let sources: Vec<String> = readers
            .filter_map(|file| job.scope.text(file).ok().flatten())
            .collect();
        changes.retain(|change| {
            let file = job.home.name_of(&change.path);
            !is_for_tests(&file)
                && !sources
                    .iter()
                    .any(|source| sides::is_read_by(&file, source))
        });

        let is_documentation =
            !files.is_empty() && files.iter().all(|file| sides::is_documentation(file));
        Ok(Self {
            job,
            tree,
            versions,
            changes,
            is_documentation,
        })
    }

    pub fn now(&self, path: &Path) -> Result<Option<Version>> {
        self.versions.add_file(&self.job.scope.top.join(path))
    }

    /// The text of a version, which is empty for a missing file. There is none for a binary or very long one.
    pub fn text(&self, version: &Option<Version>) -> Result<Option<String>> {
        let length = version
            .as_ref()
            .map(|version| self.versions.file(version).metadata())
            .transpose()?;
        if length.is_some_and(|found| found.len() > LONGEST_SOURCE) {
            return Ok(None);
        }
        Ok(self
            .versions
            .text(version)?
            .and_then(|bytes| String::from_utf8(bytes).ok()))
    }

    /// A version with this text, for the file at `path`.
    pub fn version(&self, path: &Path, text: &str) -> Result<Option<Version>> {
        let kind = self.now(path)?.map_or(FileKind::Plain, |now| now.1);
        self.versions.add(text.as_bytes(), kind, None).map(Some)
    }

    /// A file without the run's change. What the user has done to it since stays, where it can.
    pub fn earlier(&self, change: &Change) -> Result<Option<Version>> {
        Ok(
            match self
                .versions
                .merge(&change.reversed(), &self.now(&change.path)?)?
            {
                Merge::Clean(earlier) => earlier,
                Merge::Overlap(_) => change.before.clone(),
            },
        )
    }

    /// The code from before the run.
    pub fn before(&self) -> Result<Variant> {
        self.with_final_tests(self.earlier_files()?)
    }

    fn earlier_files(&self) -> Result<Variant> {
        self.changes
            .iter()
            .map(|change| Ok((change.path.clone(), self.earlier(change)?)))
            .collect()
    }

    fn with_final_tests(&self, mut variant: Variant) -> Result<Variant> {
        for (path, version) in variant
            .iter_mut()
            .filter(|(path, version)| is_rust(path) && version.is_some())
        {
            if let (Some(code), Some(tests)) = (self.text(version)?, self.text(&self.now(path)?)?) {
                *version = self.version(path, &sides::with_rust_tests(&code, &tests))?;
            }
        }
        Ok(variant)
    }

    /// Keeps the code as it stands, under the name of its tree. It outlasts the worktree.
    pub fn keep(&self) -> Result<()> {
        let mut sources = Sources::new();
        for change in self.changes.iter().filter(|change| change.after.is_some()) {
            sources.extend(
                self.text(&change.after)?
                    .map(|text| (change.path.clone(), text)),
            );
        }
        sources.retain(|path, _| path.to_str().is_some());
        disk::replace(
            &self.job.folder.proof().join(&self.tree),
            &serde_json::to_vec(&sources)?,
        )
    }

    fn kept(&self, tree: &str) -> Result<Sources> {
        let kept = disk::read_unbounded(&self.job.folder.proof().join(tree))?;
        Ok(kept
            .map(|bytes| serde_json::from_slice(&bytes))
            .transpose()?
            .unwrap_or_default())
    }

    /// The code as it was kept at a tree.
    pub fn stub(&self, tree: &str) -> Result<Variant> {
        let mut variant = self.earlier_files()?;
        for (path, text) in self.kept(tree)? {
            let is_production =
                variant.contains_key(&path) || !disk::is_taken(&self.job.scope.top.join(&path));
            if is_production {
                variant.insert(path.clone(), self.version(&path, &text)?);
            }
        }
        self.with_final_tests(variant)
    }

    /// The final code with a stub put back, for a stub that lacks what later tests need in order to load.
    pub fn without_step(&self, red: &str, green: &str) -> Result<Variant> {
        let (red, green, mut variant) = (self.kept(red)?, self.kept(green)?, Variant::new());
        for change in &self.changes {
            let (Some(latest), Some(new)) = (
                self.text(&self.now(&change.path)?)?,
                green.get(&change.path),
            ) else {
                continue;
            };
            let old = red
                .get(&change.path)
                .cloned()
                .or(self.text(&change.before)?)
                .unwrap_or_default();
            variant.insert(
                change.path.clone(),
                self.version(&change.path, &hunks::take_back(&old, new, &latest))?,
            );
        }
        self.with_final_tests(variant)
    }

    /// Runs `work` while the worktree holds a variant.
    pub fn trying<T>(&self, variant: &Variant, work: impl FnOnce() -> T) -> Result<T> {
        let change = |(path, version): (&PathBuf, &Option<Version>)| {
            Ok(Change {
                path: path.clone(),
                before: self.now(path)?,
                after: version.clone(),
            })
        };
        let changes = variant.iter().map(change).collect::<Result<Vec<_>>>()?;
        self.job
            .worktree()?
            .trying(&self.tree, &changes, &self.versions, work)
    }
}
