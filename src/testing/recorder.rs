//! Gets a record of each test from a command, without changing the command or the project.
//!
//! Hooks reach the runner through its environment, so they work below `npm test`, `make`, `tox` and their like.

use crate::config::file_patterns;
use crate::job::{Job, commands};
use crate::platform::{self, FileKind};
use crate::proof::record::TestRecord;
use crate::proof::{TestRef, reports};
use crate::sandbox::process::Finished;
use crate::sandbox::{Access, Profile, Sandbox};
use crate::store::disk;
use crate::text;
use anyhow::{Context, Result};
use globset::GlobSet;
use include_dir::{Dir, include_dir};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

static HOOKS: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/testing/hooks");

/// The programs that `shim.sh` stands in for. Python's are there since a Makefile often sets PYTHONPATH afresh.
const SHIMMED: [&str; 10] = [
    "cargo", "go", "node", "gradle", "python", "python3", "pytest", "uv", "poetry", "tox",
];

/// Where build tools leave reports unasked, by a file that shows the tool to be in use.
const USUAL_REPORTS: [(&[&str], &str); 2] = [
    (
        &["pom.xml"],
        "**/target/{surefire,failsafe}-reports/TEST-*.xml",
    ),
    (
        &[
            "build.gradle",
            "build.gradle.kts",
            "settings.gradle",
            "settings.gradle.kts",
        ],
        "**/build/test-results/**/TEST-*.xml",
    ),
];

const LONGEST_REPORT: u64 = 256 << 20;
const LONGEST_MESSAGE: usize = 300;

#[derive(Default)]
pub struct Tested {
    /// A hook makes it 0 where the record holds the failures.
    pub exit: Option<i32>,
    pub output: String,
    /// None if no runner kept any.
    pub records: Option<Vec<TestRecord>>,
}

impl Tested {
    pub fn failures(&self) -> impl Iterator<Item = &TestRecord> {
        self.records
            .iter()
            .flatten()
            .filter(|record| record.has_failed())
    }

    /// With the exit status that a failing test should give.
    pub fn finished(&self) -> Finished {
        let exit = self.exit.map(|code| {
            if code == 0 {
                self.failures().next().is_some().into()
            } else {
                code
            }
        });
        Finished {
            exit,
            output: self.output.clone(),
        }
    }
}

pub struct Recorder<'r> {
    job: &'r Job,
    selection: &'r [TestRef],
    reports: GlobSet,
    hooks: PathBuf,
    records: PathBuf,
}

fn prepend(profile: &mut Profile, variable: &str, value: String, separator: &str) {
    let joined = [Some(value), profile.variables.remove(variable)]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>();
    profile
        .variables
        .insert(variable.to_owned(), joined.join(separator));
}

/// A process that another thread starts meanwhile has the file open for a moment, and until then it cannot be run.
/// That process shares the lock too, so the second lock waits for it.
fn write_program(path: &Path, text: &[u8]) -> std::io::Result<()> {
    let mut file = File::create(path)?;
    file.lock()?;
    file.write_all(text)?;
    platform::permissions(Some(0o700), FileKind::Executable)
        .map_or(Ok(()), |mode| file.set_permissions(mode))?;

    drop(file);
    File::open(path)?.lock_shared()
}

impl<'r> Recorder<'r> {
    /// `reports` are the patterns of files that the command writes by itself.
    pub fn new(job: &'r Job, reports: &[String], selection: &'r [TestRef]) -> Result<Self> {
        let is_used = |signs: &[&str]| signs.iter().any(|sign| job.scope.root.join(sign).exists());
        let usual = USUAL_REPORTS
            .iter()
            .filter(|(signs, _)| is_used(signs))
            .map(|(_, files)| (*files).to_owned());
        let reports =
            file_patterns::matcher(&usual.chain(reports.iter().cloned()).collect::<Vec<_>>())?;

        let folder = job.scope.top.with_file_name("testing");
        Ok(Self {
            job,
            selection,
            reports,
            hooks: folder.join("hooks"),
            records: folder.join("records"),
        })
    }

    pub fn run(&self, mut profile: Profile, line: &str) -> Result<Tested> {
        let sandbox = Sandbox::probe(&self.job.caller.env);
        let root = sandbox.folder_seen(&profile);
        let began = self
            .prepare()
            .with_context(|| format!("Cannot write in {}", self.hooks.display()))?;
        self.equip(&mut profile, &root);

        // Gradle's wrapper is not found on the PATH, and no variable can give it a script.
        let script =
            shell_words::quote(&self.hooks.join("init.gradle").to_string_lossy()).into_owned();
        let line = line.replace("./gradlew ", &format!("./gradlew --init-script {script} "));
        let Finished { exit, output } = commands::confined(self.job, &profile, &line)?;

        let mut records = self.read(began)?.or_else(|| reports::printed(&output));
        let secrets = self.job.worktree()?.all_secrets()?;
        let hide = |text: &str| {
            secrets.hide_in_output(&self.job.caller.redact(&console::strip_ansi_codes(text)))
        };
        for record in records.iter_mut().flatten() {
            let file = Path::new(&record.file);
            let inside = file.strip_prefix(&root).unwrap_or(file);
            record.file = inside.to_string_lossy().replace('\\', "/");
            record.message =
                text::headline(&text::one_line(&hide(&record.message)), LONGEST_MESSAGE);
            (record.suite, record.name) = (hide(&record.suite), hide(&record.name));
        }
        Ok(Tested {
            exit,
            output: reports::readable(&output),
            records,
        })
    }

    /// Returns the time by the file system's clock.
    fn prepare(&self) -> Result<SystemTime> {
        let shims = self.hooks.join("bin");
        for folder in [&shims, &self.records] {
            let _ = fs::remove_dir_all(folder);
            fs::create_dir_all(folder)?;
        }
        for hook in HOOKS.files() {
            fs::write(self.hooks.join(hook.path()), hook.contents())?;
        }

        let first = shims.join(".shim");
        write_program(&first, &fs::read(self.hooks.join("shim.sh"))?)?;
        for program in SHIMMED
            .iter()
            .filter(|program| cfg!(unix) && self.job.caller.env.which(program).is_some())
        {
            fs::hard_link(&first, shims.join(program))?;
        }
        Ok(first.metadata()?.modified()?)
    }

    fn equip(&self, profile: &mut Profile, root: &Path) {
        profile.paths.insert(self.hooks.clone(), Access::Read);
        profile.paths.insert(self.records.clone(), Access::Write);

        let (hook, list) = (
            |name: &str| self.hooks.join(name).display().to_string(),
            if cfg!(windows) { ";" } else { ":" },
        );
        prepend(profile, "PATH", hook("bin"), list);
        prepend(
            profile,
            "PYTHONPATH",
            self.hooks.display().to_string(),
            list,
        );
        prepend(
            profile,
            "NODE_OPTIONS",
            format!("--require {}", serde_json::json!(hook("record.cjs"))),
            " ",
        );

        let report = self.records.join("examples.rspec").display().to_string();
        let mut rspec = vec![
            "--no-fail-fast",
            "--format",
            "progress",
            "--format",
            "json",
            "--out",
            &report,
        ];
        rspec.extend(
            self.selection
                .iter()
                .flat_map(|test| ["--example", test.bare_name()]),
        );
        prepend(profile, "SPEC_OPTS", shell_words::join(rspec), " ");
        prepend(profile, "MAVEN_OPTS", self.maven_options(), " ");

        let mut set = |name: &str, value: String| {
            drop(profile.variables.insert(format!("SOCRATIC_{name}"), value))
        };
        let each =
            |part: &dyn Fn(&TestRef) -> String| self.selection.iter().map(part).collect::<Vec<_>>();
        set("RECORDS", self.records.display().to_string());
        if !self.selection.is_empty() {
            set(
                "NAMES",
                each(&|test| test.bare_name().to_owned()).join("\n"),
            );
            set(
                "FILES",
                each(&|test| root.join(&test.file).display().to_string()).join("\n"),
            );
            set("PATTERN", each(&TestRef::pattern).join("|"));
        }
    }

    fn maven_options(&self) -> String {
        let mut options = "-Dmaven.test.failure.ignore=true".to_owned();
        let classes: Vec<&str> = self
            .selection
            .iter()
            .filter_map(|test| Path::new(&test.file).file_stem()?.to_str())
            .collect();

        // Maven splits the variable at spaces.
        if !classes.is_empty() && !classes.concat().contains(' ') {
            options += &format!(
                " -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false -Dtest={}",
                classes.join(",")
            );
        }
        options
    }

    fn read(&self, began: SystemTime) -> Result<Option<Vec<TestRecord>>> {
        let text = |file: &Path| {
            // A command could have left a link to what it may not read itself.
            let is_fit = file
                .symlink_metadata()
                .is_ok_and(|found| found.is_file() && found.len() <= LONGEST_REPORT);
            Some(String::from_utf8_lossy(&is_fit.then(|| fs::read(file).ok())??).into_owned())
        };

        let mut named = Vec::new();
        for (file, path) in self.job.worktree()?.written_since(began, &self.reports) {
            named.extend(text(&path).and_then(|report| reports::read(&report)));
            // It is no part of the work, and must not be merged.
            if !disk::is_taken(&self.job.home.root.join(file)) {
                disk::remove(&path)?;
            }
        }

        let mut files: Vec<PathBuf> = disk::children(&self.records).collect();
        files.sort();
        let hooked = files
            .iter()
            .filter_map(|file| match file.extension()?.to_str()? {
                "jsonl" => reports::lines(&text(file)?),
                "jest" => reports::jest(&text(file)?),
                "rspec" => reports::rspec(&text(file)?),
                "xml" => reports::junit(&text(file)?),
                "log" | "tap" => reports::printed(&text(file)?),
                _ => None,
            });

        // A runner that we hook may also write the report that the project names.
        let mut all: Vec<Vec<TestRecord>> = hooked.collect();
        let known: std::collections::HashSet<String> = all
            .iter()
            .flatten()
            .map(|record| record.name.clone())
            .collect();
        all.extend(named.into_iter().filter(|report| {
            known.is_empty() || !report.iter().all(|record| known.contains(&record.name))
        }));
        Ok((!all.is_empty()).then(|| all.concat()))
    }
}
