//! Fills a worktree with the checkout's files or a commit's, the first time or over what it held.

use super::copy::{are_alike, copy_file, make_folder};
use super::listing::{Listing, Repository};
use super::{Host, Worktree, both, git_folder};
use crate::git::trees::Trees;
use crate::git::{Git, path_list};
use crate::store::{canonical, disk};
use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, Sender};
use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// How many files a thread copies before it hands them to git and takes more.
const BATCH: usize = 256;
const MOST_THREADS: usize = 8;

/// The listed files that the checkout lacks.
type Missing = BTreeSet<PathBuf>;

impl<'w> Worktree<'w> {
    /// The caller saves the state, once it has added what it has to.
    pub(super) fn fill(&mut self, host: Host, commit: Option<&str>) -> Result<()> {
        let began = std::time::UNIX_EPOCH.elapsed()?.as_nanos() as u64;
        let is_first = self.state.filled_at.is_none() || !self.top.is_dir();
        if is_first {
            self.clear()?;
        }
        self.state.base.clear();
        self.save()?;
        disk::remove(&self.folder.join("snapshots/index.lock"))?;

        let (has_overlays, listing) = both(
            || self.has_overlays(host),
            || Listing::of(self.source(), commit, &host.store.folder),
        );
        let listing = listing?;
        let files: Vec<PathBuf> = listing.files().collect();
        self.note_repositories(&listing)?;
        if !is_first {
            self.copy_ignore_rules(&listing)?;
            self.remove_strays(&files)?;
        }
        let mut folders: Vec<&Path> = files.iter().filter_map(|file| file.parent()).collect();
        folders.dedup_by_key(|folder| folder.as_os_str());
        for folder in folders
            .into_iter()
            .chain(listing.folders.iter().map(PathBuf::as_path))
        {
            make_folder(&self.top, folder)?;
        }

        // The user waits for this, so whatever the copying does not depend on goes on beside it.
        let write_tree = || self.trees().git.text(&["write-tree"]);
        let (copied, on_copied) = crossbeam_channel::bounded(1);
        let (base, beside) = both(
            || {
                self.copy_and_index(&files, is_first, copied)
                    .and_then(|()| write_tree())
            },
            || -> Result<_> {
                self.copy_ignore_rules(&listing)?;
                Ok((
                    self.hook_scripts(),
                    self.make_git_folders(&listing, &on_copied)?,
                ))
            },
        );
        let (mut base, (hook_scripts, differing)) = (base?, beside?);

        for (repository, differing) in listing.repositories.iter().zip(&differing) {
            if let Some(commit) = repository.commit.as_ref().filter(|_| !differing.is_empty()) {
                repository
                    .git
                    .export(commit, differing, &self.top.join(&repository.place))?;
                let files: Vec<PathBuf> = differing
                    .iter()
                    .map(|file| repository.place.join(file))
                    .collect();
                self.trees().git.stage(&files)?;
                base = write_tree()?;
            }
        }

        self.state.protected.extend(hook_scripts);
        self.borrow(host, &listing, has_overlays)?;
        self.state.commit = commit.map(str::to_owned);
        self.state.base = base;
        self.state.filled_at = Some(began);
        Ok(())
    }

    /// Starts from nothing. The objects stay, since a review may name a tree among them.
    fn clear(&mut self) -> Result<()> {
        for part in ["tree", "layers", "snapshots/index"] {
            disk::remove(&self.folder.join(part))?;
        }
        fs::create_dir_all(&self.top)
            .with_context(|| format!("Cannot make {}", self.top.display()))?;
        (self.state.layers, self.state.borrowed, self.state.filled_at) = Default::default();
        Trees::prepare(
            &self.folder.join("snapshots"),
            &self.checkout().object_format(),
        )
    }

    /// Git in the checkout. Where that is no repository, an empty one stands in, so that every file counts as new.
    fn source(&self) -> Git<'w> {
        if self.home.is_repository() {
            return self.checkout();
        }
        let trees = Trees::new(self.env, &self.folder.join("snapshots"), &self.home.top);
        trees
            .git
            .with("GIT_INDEX_FILE", self.folder.join("no-index"))
    }

    /// Gives the snapshots the repository's objects, and notes what no change may reach.
    fn note_repositories(&mut self, listing: &Listing) -> Result<()> {
        let repositories = &listing.repositories;
        self.state.protected = repositories
            .iter()
            .skip(1)
            .map(|submodule| submodule.place.clone())
            .collect();
        self.state.secrets.clone_from(&listing.secrets);
        self.state.objects = repositories
            .iter()
            .filter_map(|one| Some(one.shared.as_ref()?.join("objects")))
            .collect();

        let Some(shared) = listing.git_folder() else {
            return Ok(());
        };
        let alternates = self.folder.join("snapshots/objects/info/alternates");
        disk::keep(
            &alternates,
            shared.join("objects").as_os_str().as_encoded_bytes(),
        )
    }

    fn copy_ignore_rules(&self, listing: &Listing) -> Result<()> {
        let Some(shared) = listing.git_folder() else {
            return Ok(());
        };
        let rules = git_folder::own_ignore_rules(&self.checkout(), shared)?;
        disk::keep(&self.folder.join("snapshots/info/exclude"), &rules)
    }

    /// Makes each repository's `.git`, and returns the files of each that are not as its head has them.
    fn make_git_folders(
        &self,
        listing: &Listing,
        on_copied: &Receiver<Missing>,
    ) -> Result<Vec<Vec<PathBuf>>> {
        let fresh =
            |one: &Repository| self.fresh_git_folder(&one.git, &one.place, one.head.as_deref());
        let git_folders = listing
            .repositories
            .iter()
            .map(fresh)
            .collect::<Result<Vec<_>>>()?;

        // Only after the copying is it known which copies are not the commit's, whatever the user has saved meanwhile.
        let missing = on_copied.recv().context("The files were not copied")?;
        let mut all = Vec::new();
        for (repository, git) in listing.repositories.iter().zip(&git_folders) {
            let differing = repository.differing()?;
            git_folder::commit_as_it_stands(git, repository, &differing, &missing)?;
            all.push(differing);
        }
        Ok(all)
    }

    /// The files of the checkout that the user's own git runs.
    fn hook_scripts(&self) -> BTreeSet<PathBuf> {
        let Some(hooks) = self
            .checkout()
            .hooks_folder()
            .filter(|_| self.home.is_repository())
        else {
            return BTreeSet::new();
        };
        // Husky's hooks call the scripts in the folder above them, and any hook can be a link to a script.
        let above = hooks
            .parent()
            .filter(|_| hooks.ends_with("_"))
            .map(Path::to_owned);
        let linked = disk::children(&hooks)
            .filter(|hook| hook.is_symlink())
            .map(|hook| canonical(&hook));

        let scripts = linked.chain(above).chain([canonical(&hooks)]);
        let inside =
            scripts.filter_map(|path| Some(path.strip_prefix(&self.home.top).ok()?.to_owned()));
        inside
            .filter(|path| *path != Path::new("") && !path.starts_with(".git"))
            .collect()
    }

    /// Removes what has been changed or added here, and what is no longer wanted.
    fn remove_strays(&self, wanted: &[PathBuf]) -> Result<()> {
        let git = self.trees().git;
        let wanted: HashSet<&PathBuf> = wanted.iter().collect();
        let mut strays = self.touched()?;
        strays.extend(
            git.paths(&["ls-files", "-z"])?
                .into_iter()
                .filter(|file| !wanted.contains(file)),
        );

        for stray in &strays {
            self.remove_file(stray)?;
        }
        git.update_index(&["--force-remove"], &strays)
    }

    /// Copies on all cores, while git reads what has been copied. `copied` hears as soon as the last file is there.
    fn copy_and_index(
        &self,
        files: &[PathBuf],
        is_first: bool,
        copied: Sender<Missing>,
    ) -> Result<()> {
        let copy = |file: &PathBuf| {
            let (from, to) = (self.home.top.join(file), self.top.join(file));
            if !is_first && let Ok(copy) = fs::symlink_metadata(&to) {
                if fs::symlink_metadata(&from).is_ok_and(|original| are_alike(&original, &copy)) {
                    return Ok(true);
                }
                disk::remove(&to)?;
            }
            // A build here may be newer than the file that now replaces its source, and must not count as current.
            copy_file(&from, &to, is_first)
        };

        let (batches, missing) = (Mutex::new(files.chunks(BATCH)), Mutex::new(BTreeSet::new()));
        let feed = |input: &mut (dyn std::io::Write + Send)| {
            let input = Mutex::new(input);
            let work = || -> Result<()> {
                while let Some(batch) = batches.lock().ok().and_then(|mut batches| batches.next()) {
                    let (mut copied, mut lacking) = (Vec::new(), Vec::new());
                    for file in batch {
                        if copy(file)? {
                            copied.push(file)
                        } else {
                            lacking.push(file.clone())
                        }
                    }
                    missing
                        .lock()
                        .into_iter()
                        .for_each(|mut missing| missing.append(&mut lacking.drain(..).collect()));
                    input
                        .lock()
                        .into_iter()
                        .try_for_each(|mut input| input.write_all(&path_list(&copied)))?;
                }
                Ok(())
            };

            let count = std::thread::available_parallelism()
                .map_or(1, usize::from)
                .min(MOST_THREADS);
            std::thread::scope(|threads| {
                let running: Vec<_> = (0..count).map(|_| threads.spawn(work)).collect();
                running.into_iter().try_for_each(|thread| {
                    thread
                        .join()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                })
            })?;
            let _ = copied.send(
                missing
                    .lock()
                    .map(|missing| missing.clone())
                    .unwrap_or_default(),
            );
            Ok(())
        };

        // A git that outlives a killed daemon ends with its input, and holds the lock of this copy only.
        let (index, draft) = (self.folder.join("snapshots/index"), self.spare_index()?);
        let git = self
            .trees()
            .git
            .with("GIT_INDEX_FILE", draft.path().join("index"));
        git.pipe(
            &["update-index", "--add", "--replace", "-z", "--stdin"],
            feed,
            |_| Ok(()),
        )?;
        let missing = missing.into_inner().unwrap_or_default();
        if !is_first {
            git.update_index(&["--force-remove"], &missing)?;
        }
        if draft.path().join("index").exists() {
            fs::rename(draft.path().join("index"), &index)
                .with_context(|| format!("Cannot write {}", index.display()))?;
        }
        Ok(())
    }
}
