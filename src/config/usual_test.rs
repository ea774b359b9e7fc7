//! Finds the command with which a contributor would run a project's tests.

use crate::store::disk;
use std::path::Path;

struct Folder<'f>(&'f Path);

pub fn find(root: &Path) -> Option<String> {
    let folder = Folder(root);
    let by_manifest = match () {
        () if folder.has(&["Cargo.toml"]) && folder.read("Cargo.toml").contains("[workspace]") => {
            "cargo test --workspace"
        }
        () if folder.has(&["Cargo.toml"]) => "cargo test",
        () if folder.has(&["go.mod"]) => "go test ./...",
        () if folder.has(&["mvnw"]) => "./mvnw test",
        () if folder.has(&["pom.xml"]) => "mvn test",
        () if folder.has(&["gradlew"]) => "./gradlew test",
        () if folder.has(&[
            "build.gradle",
            "build.gradle.kts",
            "settings.gradle",
            "settings.gradle.kts",
        ]) =>
        {
            "gradle test"
        }
        () if folder.has(&[".rspec", "spec"]) && folder.has(&["Gemfile"]) => "bundle exec rspec",
        () if folder.has(&[".rspec"]) => "rspec",
        () => {
            return folder
                .node()
                .or_else(|| folder.python())
                .or_else(|| folder.make());
        }
    };
    Some(by_manifest.to_owned())
}

impl Folder<'_> {
    fn has(&self, files: &[&str]) -> bool {
        files.iter().any(|file| self.0.join(file).exists())
    }

    fn read(&self, file: &str) -> String {
        let path = self.0.join(file);
        if path.is_file() && !disk::is_too_large(&path) {
            std::fs::read_to_string(path).unwrap_or_default()
        } else {
            String::new()
        }
    }

    fn node(&self) -> Option<String> {
        let manifest: serde_json::Value =
            serde_json::from_str(self.read("package.json").trim_start_matches('\u{feff}')).ok()?;
        let declared = manifest["packageManager"].as_str().unwrap_or("");
        let locks = [
            ("pnpm", "pnpm-lock.yaml"),
            ("pnpm", "pnpm-workspace.yaml"),
            ("yarn", "yarn.lock"),
        ];
        let found = locks
            .into_iter()
            .find(|(name, lock)| declared.starts_with(name) || self.has(&[lock]));

        let has_script = manifest["scripts"]["test"]
            .as_str()
            .is_some_and(|script| !script.contains("no test specified"));
        match found.map_or("npm", |(name, _)| name) {
            manager if has_script => Some(format!("{manager} test")),
            "pnpm" if self.has(&["pnpm-workspace.yaml"]) => Some("pnpm -r test".to_owned()),
            "npm" if !manifest["workspaces"].is_null() => {
                Some("npm test --workspaces --if-present".to_owned())
            }
            _ => None,
        }
    }

    fn python(&self) -> Option<String> {
        let is_test = |path: std::path::PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with("test") && name.ends_with(".py")
        };
        let has_tests = |folder: &str| disk::children(&self.0.join(folder)).any(is_test);
        let manifest = self.read("pyproject.toml");

        let runner = match () {
            () if self.has(&["manage.py"])
                && !self.has(&["pytest.ini", "conftest.py"])
                && !manifest.contains("pytest") =>
            {
                "manage.py test"
            }
            () if self.has(&["pyproject.toml", "pytest.ini", "conftest.py", "tox.ini"]) => {
                "-m pytest"
            }
            () if has_tests("") => "-m unittest",
            () if has_tests("tests") || has_tests("test") => "-m pytest",
            () => return None,
        };

        let inside = if cfg!(windows) {
            "Scripts\\python.exe"
        } else {
            "bin/python"
        };
        let mut environments = [".venv", "venv", "env"]
            .into_iter()
            .map(|folder| Path::new(folder).join(inside));
        let python = match environments.find(|python| self.0.join(python).exists()) {
            _ if self.has(&["uv.lock"]) => "uv run python".to_owned(),
            Some(python) => python.display().to_string(),
            None if self.has(&["poetry.lock"]) || manifest.contains("[tool.poetry") => {
                "poetry run python".to_owned()
            }
            None => "python3".to_owned(),
        };
        Some(format!("{python} {runner}"))
    }

    fn make(&self) -> Option<String> {
        let rules = self.read("Makefile");
        let has_rule = |target: &&str| {
            rules
                .lines()
                .any(|line| line.split(':').next().map(str::trim_end) == Some(target))
        };
        ["test", "check"]
            .into_iter()
            .find(has_rule)
            .map(|target| format!("make {target}"))
    }
}
