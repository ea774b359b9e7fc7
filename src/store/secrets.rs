//! The usual homes of secrets, and keeping their values out of what is shown and committed.

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::Result;
use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

const BLANK: &str = "[secret]";
/// A shorter value is blanked only as a whole word.
const TELLING_LENGTH: usize = 8;
/// A shorter value, or one of these words, is blanked only after its name: it stands in every test runner's output.
const SHORTEST_WORD: usize = 4;
const COMMON_WORDS: &[&str] = &[
    "true", "false", "null", "none", "test", "tests", "error", "info", "debug", "local",
];

pub fn is_secret(path: &Path) -> bool {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let is_example = [".example", ".sample", ".template", ".dist"]
        .iter()
        .any(|ending| name.ends_with(ending));
    let names = [
        ".env",
        ".envrc",
        ".netrc",
        ".npmrc",
        ".pypirc",
        ".pgpass",
        ".htpasswd",
        ".git-credentials",
        ".dev.vars",
        ".secrets",
        ".vault-token",
        ".vault_pass",
        "kubeconfig",
        "local.settings.json",
        "credentials",
        "credentials.yml",
        "credentials.yaml",
        "credentials.json",
        "credentials.toml",
        "id_rsa",
        "id_dsa",
        "id_ecdsa",
        "id_ed25519",
    ];
    let endings = [
        ".env",
        ".pem",
        ".key",
        ".p12",
        ".pfx",
        ".jks",
        ".keystore",
        ".ppk",
        ".secret",
        ".tfstate",
        ".tfstate.backup",
        ".tfvars.json",
        ".tfvars",
        "secrets.json",
        "secrets.yml",
        "secrets.yaml",
        "secrets.toml",
    ];
    let in_vault = path.iter().any(|folder| {
        [".ssh", ".aws", ".gnupg", ".kube", ".secrets"]
            .iter()
            .any(|vault| folder == *vault)
    });
    let is_account = name.ends_with(".json")
        && [
            "service-account",
            "service_account",
            "serviceaccount",
            "client_secret",
        ]
        .iter()
        .any(|start| name.starts_with(start));
    !is_example
        && (in_vault
            || is_account
            || names.contains(&name.as_str())
            || [".env.", ".env-", ".env_", ".env~"]
                .iter()
                .any(|start| name.starts_with(start))
            || endings.iter().any(|ending| name.ends_with(ending)))
}

/// Whether a file starts as private keys do, whatever its name.
pub fn holds_private_key(start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(start);
    let start = start.trim_start();
    (start.starts_with("-----BEGIN") || start.starts_with('{'))
        && start.contains("PRIVATE KEY-----")
}

/// The name and the value on a line of a dotenv, INI, TOML, YAML or JSON file.
fn setting(line: &str) -> Option<(&str, &str)> {
    let unquoted = |text| {
        str::trim(text)
            .trim_end_matches(',')
            .trim_matches(['"', '\''])
    };
    let at = line
        .find('=')
        .into_iter()
        .chain(line.find(": "))
        .chain(line.find("\":").map(|at| at + 1))
        .min()?;
    let (name, value) = (
        unquoted(line[..at].trim_start_matches("export ")),
        line[at + 1..].trim(),
    );

    // Base64 ends in `=`, and is no name.
    if value.chars().all(|c| c == '=') && name.len() >= 40 {
        return None;
    }
    let value = match value.chars().next() {
        Some(quote @ ('"' | '\'')) => value[1..]
            .rsplit_once(quote)
            .map_or(&value[1..], |(quoted, _)| quoted),
        _ => unquoted(value.split(" #").next()?),
    };
    Some((name, value))
}

/// The variables that a file sets.
pub fn variable_names(text: &str) -> impl Iterator<Item = &str> {
    let is_variable = |name: &&str| {
        name.len() >= SHORTEST_WORD
            && name
                .chars()
                .all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
    };
    text.lines()
        .filter_map(|line| Some(setting(line.trim())?.0))
        .filter(is_variable)
}

/// Whether a value is too unusual to stand in code by chance.
fn is_distinctive(value: &str) -> bool {
    let is_a_word = value.chars().all(char::is_alphabetic) && value.len() < 16;
    value.len() >= TELLING_LENGTH && !is_a_word && !value.starts_with("-----")
}

fn password_in(address: &str) -> Option<&str> {
    let (login, _) = address.split_once("://")?.1.rsplit_once('@')?;
    Some(
        login
            .split_once(':')
            .map_or(login, |(_, password)| password),
    )
}

#[derive(Default)]
pub struct Secrets {
    /// Keys, tokens and passwords.
    credentials: BTreeSet<String>,
    /// Of what was granted: each line that sets a value, and how it is shown.
    lines: Vec<(String, String)>,
    /// Of what was granted: every value.
    values: BTreeSet<String>,
    /// The whole text of each granted file.
    files: Vec<String>,
}

impl Secrets {
    /// Commands cannot read a file that was not granted, but a build may have copied its credentials elsewhere.
    pub fn add_file(&mut self, text: &str, is_granted: bool) {
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        for line in lines.filter(|line| !line.is_empty()) {
            match setting(line) {
                Some((name, value)) => self.add(name, value, line, is_granted),
                None if line.starts_with('#') => {}
                None => line
                    .split_whitespace()
                    .for_each(|word| self.add("", word.trim_matches(['"', ',']), "", is_granted)),
            }
        }
        if is_granted && text.trim().len() >= 2 * TELLING_LENGTH {
            self.files.push(text.trim().to_owned());
        }
    }

    pub fn add_variable(&mut self, name: &str, value: &str) {
        self.add(name, value, &format!("{name}={value}"), true);
        value
            .lines()
            .skip(1)
            .for_each(|line| self.add("", line.trim(), "", true));
    }

    fn add(&mut self, name: &str, value: &str, line: &str, is_granted: bool) {
        let words = [
            "KEY",
            "SECRET",
            "TOKEN",
            "PASS",
            "PWD",
            "CREDENTIAL",
            "DSN",
            "AUTH",
            "SALT",
            "PRIVATE",
        ];
        let is_named_so =
            name.is_empty() || words.iter().any(|word| name.to_uppercase().contains(word));
        let password = password_in(value);
        if is_named_so || password.is_some() {
            self.credentials.extend(
                [value]
                    .into_iter()
                    .chain(password)
                    .filter(|it| is_distinctive(it))
                    .map(str::to_owned),
            );
        }

        if is_granted && value.chars().any(char::is_alphanumeric) {
            self.values
                .extend([value].into_iter().chain(password).map(str::to_owned));
            if let Some(at) = line.rfind(value) {
                self.lines.push((
                    line.to_owned(),
                    format!("{}{BLANK}{}", &line[..at], &line[at + value.len()..]),
                ));
            }
        }
    }

    /// For source files and diffs, in which an ordinary word must stay whatever a setting is set to.
    pub fn hide_in_code(&self, text: &str) -> String {
        replace(
            text,
            self.credentials.iter().map(|value| (value.as_str(), BLANK)),
        )
    }

    /// For what a command has printed.
    pub fn hide_in_output(&self, text: &str) -> String {
        let is_telling = |value: &&String| {
            value.len() >= SHORTEST_WORD && !COMMON_WORDS.contains(&value.to_lowercase().as_str())
        };
        let values = self
            .credentials
            .iter()
            .chain(self.values.iter().filter(is_telling));
        let lines = self
            .lines
            .iter()
            .map(|(line, shown)| (line.as_str(), shown.as_str()));
        replace(
            text,
            lines.chain(values.map(|value| (value.as_str(), BLANK))),
        )
    }

    /// The credentials and whole granted files that stand in a stream.
    pub fn found_in(&self, stream: impl Read) -> Result<BTreeSet<usize>> {
        let finder = AhoCorasick::new(self.credentials.iter().chain(&self.files))?;
        finder
            .stream_find_iter(stream)
            .map(|found| Ok(found?.pattern().as_usize()))
            .collect()
    }

    pub fn is_empty(&self) -> bool {
        self.credentials.is_empty() && self.files.is_empty()
    }
}

fn replace<'s>(text: &str, pairs: impl Iterator<Item = (&'s str, &'s str)>) -> String {
    let (old, new): (Vec<&str>, Vec<&str>) = pairs.unzip();
    if old.is_empty() {
        return text.to_owned();
    }
    let Ok(finder) = AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostLongest)
        .build(&old)
    else {
        return BLANK.to_owned();
    };

    let mut shown = String::with_capacity(text.len());
    finder.replace_all_with(text, &mut shown, |found, words, shown| {
        let is_in_a_word = text[..found.start()].ends_with(char::is_alphanumeric)
            || text[found.end()..].starts_with(char::is_alphanumeric);
        shown.push_str(if words.len() < TELLING_LENGTH && is_in_a_word {
            words
        } else {
            new[found.pattern()]
        });
        true
    });
    shown
}
