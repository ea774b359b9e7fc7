//! What a task says that it waits for.

use super::dialects::{Line, MOST_TASKS, NAMED};
use crate::doc::label;
use crate::text::{self, pattern};
use regex::Regex;
use std::sync::LazyLock;

static IN_PASSING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)(?:depends? on|blocked by|\(after):?((?:[\s,]|and|T[0-9]+[a-z]?|[–/-]T?[0-9]+)+)")
});
static ID_RANGE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"([Tt]?[0-9]+(?:\.[0-9]+)*[a-z]?)(?:(?:\s?[–-]\s?|—| through | to )([Tt]?[0-9]+))?")
});
static ASIDE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\([^)]*\)|(?:\s—|:).*"));

pub(super) enum Stated {
    /// These tasks, whatever the order of the document.
    Only(Vec<String>),
    /// These, on top of what the order of the document implies.
    Also(Vec<String>),
    /// Words that name no task, such as "all of the above".
    Vaguely,
}

/// `T1`, `t001` and `01` are the same task.
pub(super) fn plain(id: &str) -> &str {
    id.trim_start_matches(['T', 't']).trim_start_matches('0')
}

/// The ids in a list such as "Stages 1, 3" or "T002–T007", ranges spelt out.
fn ids(list: &str) -> Vec<String> {
    let spell = |found: regex::Captures| match (
        plain(&found[1]).parse::<usize>(),
        found
            .get(2)
            .and_then(|last| plain(last.as_str()).parse::<usize>().ok()),
    ) {
        (Ok(from), Some(to)) if from < to => (from..=to)
            .take(MOST_TASKS)
            .map(|number| number.to_string())
            .collect(),
        _ => vec![found[1].to_owned()],
    };
    ID_RANGE
        .captures_iter(list)
        .flat_map(spell)
        .take(2 * MOST_TASKS)
        .collect()
}

/// After a semicolon, only a clause that starts with a task still belongs to the list.
fn listed(entry: &str) -> Vec<String> {
    let goes_on = |clause: &&str| {
        NAMED.is_match(clause) || clause.trim().starts_with(|c: char| c.is_ascii_digit())
    };
    let without_asides = ASIDE.replace_all(entry, "");
    let mut clauses = without_asides.split(';');
    clauses
        .next()
        .into_iter()
        .chain(clauses.filter(goes_on))
        .flat_map(ids)
        .collect()
}

pub(super) fn stated(task: &[Line]) -> Stated {
    let is_label = |label: &str| {
        matches!(
            label,
            "dependson" | "dependencies" | "depends" | "blockedby"
        )
    };
    let labelled = task
        .iter()
        .enumerate()
        .skip(1)
        .filter(|_| task[0].level > 0)
        .find_map(|(at, line)| {
            Some((
                at,
                label::split(line.text)
                    .filter(|(label, _)| is_label(label))?
                    .1,
            ))
        });
    let Some((at, list)) = labelled else {
        let named = task
            .iter()
            .flat_map(|line| IN_PASSING.captures_iter(line.text))
            .filter(|found| found[1].contains(['T', 't']));
        return Stated::Also(named.flat_map(|found| ids(&found[1])).collect());
    };
    let below = task[at + 1..]
        .iter()
        .skip_while(|line| line.text.is_empty());
    let bullets = below.map_while(|line| {
        label::after_marker(line.text).filter(|_| line.tick.is_none() && list.is_empty())
    });
    let entries: Vec<&str> = [list].into_iter().chain(bullets).collect();
    let (named, said): (Vec<String>, _) = (
        entries.iter().flat_map(|entry| listed(entry)).collect(),
        text::key(&entries.concat()),
    );
    if named.is_empty() && !said.is_empty() && said != "na" && !said.starts_with("no") {
        Stated::Vaguely
    } else {
        Stated::Only(named)
    }
}
