//! A fresh HOME, a sample repository and a loopback model, served in this process or by the real daemon.

use super::Editor;
use super::model::Model;
use super::system::{self, Signal};
use socratic::config::Env;
use socratic::flow::Workflow;
use socratic::lsp::Acceptor;
use socratic::sandbox::Sandbox;
use socratic::store::Store;
use std::cell::{Cell, OnceCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const NAME: &str = "ship";
pub const SESSION: &str = ".socratic/ship.md";
pub const PLAN: &str = ".socratic/ship-plan.md";
pub const TICKET: &str = "Orders of 50.00 or more should ship free.";
pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

pub struct World {
    pub folder: tempfile::TempDir,
    pub home: PathBuf,
    pub project: PathBuf,
    pub env: BTreeMap<String, String>,
    pub model: Model,
    pub workflows: &'static [&'static Workflow],
    acceptor: OnceCell<Acceptor>,
    has_daemon: Cell<bool>,
}

/// How a program ended, and what it printed.
#[derive(Debug)]
pub struct Finished {
    pub code: i32,
    pub out: String,
    pub err: String,
}

pub fn copy(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in std::fs::read_dir(from).unwrap().flatten() {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy(&entry.path(), &target);
        } else {
            std::fs::copy(entry.path(), target).unwrap();
        }
    }
}

impl World {
    /// A folder with nothing in it, not even a repository.
    pub fn empty() -> Self {
        let folder = tempfile::Builder::new()
            .prefix("socratic-test-")
            .tempdir()
            .unwrap();
        let base = socratic::store::canonical(folder.path());

        // The space and the accent are there so that every test meets them.
        let home = base.join("home");
        let project = base.join("my shöp");
        for folder in [&home, &project] {
            std::fs::create_dir(folder).unwrap();
        }

        let env = system::environment(&home);
        let world = Self {
            folder,
            home,
            project,
            env,
            model: Model::start(),
            workflows: socratic::workflows::ALL,
            acceptor: OnceCell::new(),
            has_daemon: Cell::new(false),
        };

        world.write(
            "../home/.gitconfig",
            "[user]\nname = Test\nemail = test@example.invalid\n[gc]\nauto = 0\n",
        );
        world.settings("");
        world
    }

    /// A repository on the branch `work`, with these files committed.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let world = Self::empty();
        for (file, text) in files {
            world.write(file, text);
        }

        world.git(&["init", "--quiet", "--initial-branch", "work"]);
        world.commit();
        world
    }

    /// The tour's shop.
    pub fn new() -> Self {
        Self::with(&[
            (
                "shipping.py",
                include_str!("../../../src/cli/tour/sample/shipping.py"),
            ),
            (
                "test_shipping.py",
                include_str!("../../../src/cli/tour/sample/test_shipping.py"),
            ),
        ])
    }

    /// Fails the test if commands cannot be sandboxed. Windows has no sandbox at all, so a test that
    /// calls this is marked `#[cfg_attr(windows, ignore = "needs a sandbox")]`.
    #[track_caller]
    pub fn require_sandbox(&self) {
        if let Sandbox::None(cause_and_remedy) = Sandbox::probe(&Env(self.env.clone())) {
            panic!("This test needs a working sandbox. {cause_and_remedy}");
        }
    }

    /// Fails the test if a program is not on this world's PATH.
    #[track_caller]
    pub fn require_program(&self, program: &str) {
        assert!(
            Env(self.env.clone()).which(program).is_some(),
            "This test needs `{program}`, which is not in {}. Run tests/install, or for an ignored \
             test tests/toolchains/run.",
            self.env["PATH"]
        );
    }

    /// Leaves only these programs on the PATH, so that bubblewrap is not found.
    pub fn only_programs(&mut self, programs: &[&str]) {
        let bin = self.folder.path().join("only");
        std::fs::create_dir(&bin).unwrap();
        for name in programs {
            system::link(Env(self.env.clone()).which(name).unwrap(), bin.join(name));
        }
        self.set("PATH", bin.to_str().unwrap());
    }

    /// Lets commands use the toolchain that runs the tests, with caches of their own.
    pub fn add_rust(&mut self) {
        let sysroot = Command::new("rustc")
            .args(["--print", "sysroot"])
            .output()
            .unwrap()
            .stdout;
        let sysroot = String::from_utf8(sysroot).unwrap();
        self.prepend_path(&format!("{}/bin", sysroot.trim()));
    }

    /// Puts a folder first on the PATH.
    pub fn prepend_path(&mut self, folder: &str) {
        self.set("PATH", &format!("{folder}:{}", self.env["PATH"]));
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.env.insert(name.to_owned(), value.to_owned());
    }

    pub fn settings_path(&self) -> PathBuf {
        self.home.join(".config/socratic/config.toml")
    }

    /// The loopback model as the default, after whatever `more` says.
    pub fn settings(&self, more: &str) {
        self.raw_settings(&format!(
            "{more}\n[models]\ndefault = \"local/m\"\n[providers.local]\napi = \"openai\"\nbase_url = \"{}/v1\"\n",
            self.model.url
        ));
    }

    pub fn raw_settings(&self, text: &str) {
        self.write(self.settings_path().to_str().unwrap(), text);
    }

    pub fn state(&self) -> PathBuf {
        self.home.join(".local/state/socratic")
    }

    /// The top level of one of a run's worktrees.
    pub fn worktree(&self, run: &str, worktree_name: &str) -> PathBuf {
        socratic::worktree::tree_in(
            &Store {
                folder: self.state(),
            }
            .run(&self.project, run)
            .worktree(worktree_name),
        )
    }

    /// A file in the worktree of the session `NAME`.
    pub fn in_session(&self, file: &str) -> String {
        self.worktree(NAME, "session")
            .join(file)
            .display()
            .to_string()
    }

    /// Puts a bubblewrap first on the PATH that is too old for overlays.
    pub fn without_overlays(&mut self) {
        let Some(real) = Env(self.env.clone()).which("bwrap") else {
            return;
        };

        let refuse = "case \"$*\" in *--overlay-src*) echo 'bwrap: Unknown option --overlay-src' >&2; exit 1;; esac";
        self.write_program(
            "../old/bwrap",
            &format!("#!/bin/sh\n{refuse}\nexec {real:?} \"$@\"\n"),
        );
        self.prepend_path(self.home.with_file_name("old").to_str().unwrap());
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.project.join(file)
    }

    pub fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.path(file)).unwrap_or_default()
    }

    pub fn write(&self, file: &str, text: &str) {
        std::fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        std::fs::write(self.path(file), text).unwrap();
    }

    pub fn write_program(&self, file: &str, text: &str) {
        self.write(file, text);
        system::make_executable(&self.path(file));
    }

    #[track_caller]
    pub fn replace(&self, file: &str, old: &str, new: &str) {
        super::assert_has(&self.read(file), old);
        self.write(file, &self.read(file).replacen(old, new, 1));
    }

    /// Every file below a folder, with its bytes.
    pub fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
        let entries = ignore::WalkBuilder::new(folder)
            .standard_filters(false)
            .build()
            .flatten();
        entries
            .filter(|entry| entry.path().is_file())
            .map(|entry| {
                (
                    entry.path().strip_prefix(folder).unwrap().to_owned(),
                    std::fs::read(entry.path()).unwrap_or_default(),
                )
            })
            .collect()
    }

    /// The project, `.git` included, without our documents.
    pub fn tree(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        Self::files_in(&self.project)
            .into_iter()
            .filter(|(path, _)| !path.starts_with(".socratic"))
            .collect()
    }

    /// A command that runs in the project, with this world's environment and no other.
    pub fn command(&self, program: &str) -> Command {
        if Path::new(program).file_stem() == Some("socratic".as_ref()) {
            self.has_daemon.set(true);
        }

        let mut command = Command::new(program);
        command
            .current_dir(&self.project)
            .env_clear()
            .envs(&self.env)
            .stdin(Stdio::null());
        command
    }

    /// A command that runs `socratic`.
    pub fn program(&self) -> Command {
        self.command(env!("CARGO_BIN_EXE_socratic"))
    }

    pub fn finish(command: &mut Command) -> Finished {
        let output = command.output().unwrap();
        Finished {
            code: output.status.code().unwrap_or(-1),
            out: String::from_utf8_lossy(&output.stdout).into_owned(),
            err: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    #[track_caller]
    pub fn git(&self, words: &[&str]) -> String {
        let finished = Self::finish(self.command("git").args(words));
        assert_eq!(finished.code, 0, "git {words:?}: {finished:?}");
        finished.out.trim_end().to_owned()
    }

    pub fn commit(&self) {
        self.git(&["add", "-A"]);
        self.git(&[
            "commit",
            "--quiet",
            "--allow-empty",
            "--no-verify",
            "-m",
            "Step",
        ]);
    }

    pub fn cli(&self, words: &[&str]) -> Finished {
        Self::finish(self.program().args(words))
    }

    /// Runs a command that must succeed, and returns its standard output.
    #[track_caller]
    pub fn ok(&self, words: &[&str]) -> String {
        let finished = self.cli(words);
        assert_eq!(
            finished.code, 0,
            "socratic {words:?}:\n{}\n{}",
            finished.out, finished.err
        );
        finished.out
    }

    /// Runs a command that must be refused, and returns all that it printed.
    #[track_caller]
    pub fn refused(&self, words: &[&str]) -> String {
        let finished = self.cli(words);
        assert_eq!(
            finished.code, 1,
            "socratic {words:?}:\n{}\n{}",
            finished.out, finished.err
        );
        finished.out + &finished.err
    }

    pub fn json(&self, words: &[&str]) -> serde_json::Value {
        serde_json::from_str(&self.cli(words).out).unwrap()
    }

    /// Kills this world's daemon as a crash would.
    pub fn kill_daemon(&self) {
        Self::kill(&self.ok(&["daemon", "status", "--json"]));
    }

    /// Kills the daemon that has given this status.
    pub fn kill(status: &str) {
        let pid = serde_json::from_str::<serde_json::Value>(status).unwrap()["pid"]
            .as_i64()
            .expect("a daemon is running");
        system::signal(pid as u32, Signal::Kill);
        super::until("the daemon's end", || !system::is_alive(pid as u32));
    }

    pub fn acceptor(&self) -> &Acceptor {
        self.acceptor.get_or_init(|| {
            let (acceptor, serve) = socratic::lsp::server(
                self.workflows,
                Store {
                    folder: self.state(),
                },
                None,
            );
            std::thread::spawn(serve);
            acceptor
        })
    }

    /// An editor on a server in this process.
    pub fn editor(&self) -> Editor {
        Editor::inside(self, serde_json::json!({}))
    }

    /// Ends the server in this process. The next editor gets a new one.
    pub fn restart(&mut self) {
        if let Some(acceptor) = self.acceptor.take() {
            let (mut send, messages) = super::editor::connect(&acceptor);
            send(lsp_server::Request::new(0.into(), "socratic/stop".to_owned(), ()).into());
            // The channel closes when the server has ended.
            while messages.recv_timeout(super::PATIENCE).is_ok() {}
        }
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.restart();
        if self.has_daemon.get() {
            let _ = self.program().args(["daemon", "stop"]).output();
        }
    }
}
