//! The usual homes of secrets, and the credentials in a project's `.env` files.

use super::{Scope, disk};
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::Path;

pub fn is_secret(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_example = [".example", ".sample", ".template", ".dist"].iter().any(|ending| name.ends_with(ending));
    let names = [
        ".env",
        ".envrc",
        ".netrc",
        ".npmrc",
        ".pypirc",
        ".pgpass",
        ".htpasswd",
        ".git-credentials",
        "credentials",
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
        ".tfstate",
        ".tfvars",
        "secrets.json",
        "secrets.yml",
        "secrets.yaml",
        "secrets.toml",
    ];
    let in_vault = path.iter().any(|folder| [".ssh", ".aws", ".gnupg"].iter().any(|vault| folder == *vault));
    !is_example
        && (in_vault
            || names.contains(&name.as_str())
            || name.starts_with(".env.")
            || endings.iter().any(|ending| name.ends_with(ending)))
}

fn credential(line: &str) -> Option<String> {
    let (name, value) = line.split_once('=')?;
    let value = value.split(" #").next()?.trim().trim_matches(['"', '\'']);
    let named =
        ["KEY", "SECRET", "TOKEN", "PASS", "CREDENTIAL", "DSN"].iter().any(|word| name.to_uppercase().contains(word));
    (value.len() >= 8 && (named || (value.contains("://") && value.contains('@')))).then(|| value.to_owned())
}

impl Scope {
    /// Commands need the `.env` files, and a model must not see what they print of them.
    pub fn secret_values(&self) -> Result<Vec<String>> {
        let files = BTreeSet::from([&self.root, &self.top]).into_iter().flat_map(std::fs::read_dir).flatten().flatten();
        let mut values = Vec::new();
        for file in
            files.filter(|file| file.file_name().to_string_lossy().starts_with(".env") && is_secret(&file.path()))
        {
            let bytes = disk::read_if_readable(&file.path())?.unwrap_or_default();
            values.extend(String::from_utf8_lossy(&bytes).lines().filter_map(credential));
        }
        Ok(values)
    }
}
