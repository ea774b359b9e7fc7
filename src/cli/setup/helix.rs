//! Helix has no plugins, so its two files are edited in place, comments and all.

use super::Change;
use crate::cli::arguments::Editor;
use crate::config::Env;
use crate::store::{Scope, disk};
use anyhow::{Context, Result, bail};
use std::collections::BTreeSet;
use std::path::Path;
use toml_edit::{Array, ArrayOfTables, DocumentMut, InlineTable, Item, Table, Value, value};

const SERVER: &str = "socratic";
const PREFIX_KEY: &str = "=";
const KEYS: [(&str, &str); 3] = [
    ("s", r#"@:lsp-workspace-command socratic.start ""<left>"#),
    ("a", r#"@:lsp-workspace-command socratic.answer ""<left>"#),
    ("n", ":lsp-workspace-command socratic.next"),
];

/// Helix's names for the languages of common file endings.
const LANGUAGES: &[(&str, &[&str])] = &[
    ("rust", &["rs"]),
    ("python", &["py"]),
    ("typescript", &["ts", "mts"]),
    ("tsx", &["tsx"]),
    ("javascript", &["js", "mjs", "cjs"]),
    ("jsx", &["jsx"]),
    ("go", &["go"]),
    ("c", &["c"]),
    ("cpp", &["cc", "cpp", "h", "hpp"]),
    ("java", &["java"]),
    ("kotlin", &["kt"]),
    ("c-sharp", &["cs"]),
    ("ruby", &["rb"]),
    ("php", &["php"]),
    ("swift", &["swift"]),
    ("scala", &["scala"]),
    ("elixir", &["ex", "exs"]),
    ("haskell", &["hs"]),
    ("ocaml", &["ml"]),
    ("zig", &["zig"]),
    ("lua", &["lua"]),
    ("bash", &["sh"]),
    ("nix", &["nix"]),
    ("sql", &["sql"]),
    ("html", &["html"]),
    ("css", &["css"]),
    ("vue", &["vue"]),
    ("svelte", &["svelte"]),
    ("toml", &["toml"]),
    ("yaml", &["yml", "yaml"]),
    ("json", &["json"]),
];

fn project_languages(scope: &Scope) -> BTreeSet<&'static str> {
    let files = scope
        .walker(&scope.top)
        .build()
        .flatten()
        .take(if scope.is_repository() { 50_000 } else { 0 });
    let language = |entry: ignore::DirEntry| {
        LANGUAGES.iter().find(|(_, endings)| {
            entry
                .path()
                .extension()
                .is_some_and(|found| endings.iter().any(|ending| found == *ending))
        })
    };
    files
        .filter_map(language)
        .map(|(name, _)| *name)
        .chain(["markdown"])
        .collect()
}

/// A language's list replaces Helix's own, so that has to be asked for and repeated.
fn current_servers(hx: &Path, language: &str) -> Result<Option<Vec<String>>> {
    // Away from any project, whose own `.helix/` would be mixed in.
    let output = std::process::Command::new(hx)
        .args(["--health", language])
        .current_dir(std::env::temp_dir())
        .output()?;
    let report = console::strip_ansi_codes(&String::from_utf8_lossy(&output.stdout)).into_owned();
    let Some((_, listed)) = report.split_once("Configured language server") else {
        return Ok(None);
    };
    let name = |line: &str| {
        Some(
            line.split_whitespace()
                .nth(1)?
                .trim_matches([':', '\''])
                .to_owned(),
        )
    };
    Ok(Some(
        listed
            .lines()
            .skip(1)
            .take_while(|line| line.starts_with(' '))
            .filter_map(name)
            .collect(),
    ))
}

fn edit(path: &Path, change: impl FnOnce(&mut DocumentMut) -> Result<()>) -> Result<Change> {
    let before = String::from_utf8(disk::read(path)?.unwrap_or_default())
        .with_context(|| format!("{} is not UTF-8", path.display()))?;
    let mut document: DocumentMut = before
        .parse()
        .with_context(|| format!("{} is not valid TOML, so it was left alone", path.display()))?;
    let untouched = document.to_string();
    change(&mut document).with_context(|| format!("{} was left alone", path.display()))?;
    let text = match document.to_string() {
        text if text == untouched => before,
        text if before.contains("\r\n") => text.replace("\r\n", "\n").replace('\n', "\r\n"),
        text => text,
    };
    Ok(Change {
        path: path.to_owned(),
        text,
    })
}

/// The table at a path of keys, made if need be.
fn table<'d>(
    document: &'d mut DocumentMut,
    keys: &[&str],
) -> Result<&'d mut dyn toml_edit::TableLike> {
    let mut current: &mut dyn toml_edit::TableLike = document.as_table_mut();
    for key in keys {
        if !current.contains_key(key) {
            let mut fresh = Table::new();
            fresh.set_implicit(true);
            current.insert(key, Item::Table(fresh));
        }
        current = current
            .get_mut(key)
            .and_then(Item::as_table_like_mut)
            .with_context(|| format!("`{}` is in use for something else", keys.join(".")))?;
    }
    Ok(current)
}

fn attach(document: &mut DocumentMut, hx: &Path, language: &str) -> Result<()> {
    let Some(entries) = document
        .entry("language")
        .or_insert(Item::ArrayOfTables(ArrayOfTables::new()))
        .as_array_of_tables_mut()
    else {
        bail!("`language` is not written as [[language]] tables");
    };
    let position = entries
        .iter()
        .position(|entry| entry.get("name").and_then(Item::as_str) == Some(language));
    if position
        .and_then(|at| entries.get(at))
        .is_none_or(|entry| !entry.contains_key("language-servers"))
    {
        let Some(servers) = current_servers(hx, language)? else {
            return Ok(());
        };
        if position.is_none() {
            entries.push(Table::from_iter([("name", language)]));
        }
        let at = position.unwrap_or(entries.len() - 1);
        entries.get_mut(at).map(|entry| {
            entry.insert(
                "language-servers",
                value(Array::from_iter(
                    servers.iter().filter(|name| *name != SERVER),
                )),
            )
        });
    }
    let at = position.unwrap_or(entries.len() - 1);
    let servers = entries
        .get_mut(at)
        .and_then(|entry| entry.get_mut("language-servers")?.as_array_mut())
        .context("`language-servers` is not a list")?;
    let is_ours = |server: &Value| {
        server.as_str().or(server
            .as_inline_table()
            .and_then(|server| server.get("name")?.as_str()))
            == Some(SERVER)
    };
    if !servers.iter().any(is_ours) {
        // Helix asks only the first server for a hover or a rename, so ours goes last, and on code offers nothing more.
        let features = Array::from_iter(["diagnostics", "code-action", "workspace-command"]);
        servers.push(if language == "markdown" {
            Value::from(SERVER)
        } else {
            InlineTable::from_iter([
                ("name", Value::from(SERVER)),
                ("only-features", features.into()),
            ])
            .into()
        });
    }
    Ok(())
}

pub fn changes(env: &Env, folder: &Path, scope: &Scope, program: &str) -> Result<Vec<Change>> {
    let hx = super::launcher(Editor::Helix, env).context(
        "`hx` is not on the PATH, and it has to be asked for each language's own servers. Install Helix first",
    )?;
    let wraps_by_choice = std::fs::read_to_string(folder.join("config.toml"))
        .is_ok_and(|settings| settings.contains("soft-wrap"));
    let languages = edit(&folder.join("languages.toml"), |document| {
        let server = table(document, &["language-server", SERVER])?;
        if server
            .get("command")
            .and_then(Item::as_str)
            .is_none_or(|command| env.which(command).is_none())
        {
            server.insert("command", value(program));
        }
        server
            .entry("args")
            .or_insert(value(Array::from_iter(["lsp"])));
        project_languages(scope)
            .into_iter()
            .try_for_each(|language| attach(document, &hx, language))?;
        // A paragraph of a plan is one line, and Helix would show only its start.
        let entries = document
            .get_mut("language")
            .and_then(Item::as_array_of_tables_mut)
            .into_iter()
            .flat_map(|entries| entries.iter_mut());
        for markdown in entries.filter(|entry| {
            entry.get("name").and_then(Item::as_str) == Some("markdown") && !wraps_by_choice
        }) {
            markdown
                .entry("soft-wrap")
                .or_insert(value(InlineTable::from_iter([("enable", true)])));
        }
        Ok(())
    })?;
    let keys = edit(&folder.join("config.toml"), |document| {
        let bindings = table(document, &["keys", "normal", "space", PREFIX_KEY])?;
        for (key, action) in KEYS {
            bindings.entry(key).or_insert(value(action));
        }
        Ok(())
    })?;
    Ok(vec![languages, keys])
}
