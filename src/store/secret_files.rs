//! Tells which files hold secrets.

use std::path::Path;

const NAMES: &[&str] = &[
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
const PREFIXES: &[&str] = &[".env.", ".env-", ".env_", ".env~"];
const SUFFIXES: &[&str] = &[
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
/// These start the names of JSON files with a cloud account's key.
const ACCOUNT_PREFIXES: &[&str] = &[
    "service-account",
    "service_account",
    "serviceaccount",
    "client_secret",
];
/// Every file in these is secret.
const FOLDERS: &[&str] = &[".ssh", ".aws", ".gnupg", ".kube", ".secrets"];
/// A name that ends in one of these is that of a template, with no real values.
const EXAMPLE_SUFFIXES: &[&str] = &[".example", ".sample", ".template", ".dist"];

/// Whether a path is one at which secrets are usually kept.
pub fn is_secret(path: &Path) -> bool {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let starts_with = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let ends_with = |suffixes: &[&str]| suffixes.iter().any(|suffix| name.ends_with(suffix));
    if ends_with(EXAMPLE_SUFFIXES) {
        return false;
    }

    NAMES.contains(&name.as_str())
        || starts_with(PREFIXES)
        || ends_with(SUFFIXES)
        || (starts_with(ACCOUNT_PREFIXES) && name.ends_with(".json"))
        || path
            .iter()
            .any(|part| FOLDERS.iter().any(|folder| part == *folder))
}

/// Whether a file starts as private keys do, whatever its name.
pub fn holds_private_key(start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(start);
    let start = start.trim_start();
    (start.starts_with("-----BEGIN") || start.starts_with('{'))
        && start.contains("PRIVATE KEY-----")
}
