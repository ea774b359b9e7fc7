//! Finds the tasks in a plan of any known form: stages, Superpowers, Spec Kit, Kiro and OpenSpec.

use super::lines::PlanLine;
use crate::text::pattern;
use regex::Regex;
use std::sync::LazyLock;

pub const MOST_TASKS: usize = 1000;

/// `Stage 2: Title` or `Task 1.3 – Title`.
pub static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^\W*(?:stage|task)\s+#?(?<id>[0-9]+(?:\.[0-9]+)*[a-z]?)\b[\s*:.)—–-]*(?<title>.*)",
    )
});
/// `Phase 2: Title` or `2. Title`.
static GROUP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^\W*(?:phase\s+(?<id>[0-9]+[a-z]?)\b|(?<number>[0-9]+)[.)])[\s*:.—–-]*(?<title>.*)",
    )
});
/// `T012 Title`.
static SPEC_KIT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:\[\w+\] )*\**(?<id>[Tt][0-9]+[a-z]?)\b[*:]*\s*(?<title>.*)"));
/// `1.2 Title` or `3. Title`.
static NUMBERED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\**(?<id>[0-9]+(?:\.[0-9]+)+|[0-9]+[.)])\.?\**\s+(?<title>.*)"));

pub struct FoundTask<'l> {
    pub id: String,
    pub title: String,
    /// Its heading or item, and all that belongs to that.
    pub lines: &'l [PlanLine<'l>],
    /// It is marked to run beside its neighbours.
    pub is_parallel: bool,
    /// Counts the main headings above it.
    pub phase: usize,
}

impl<'l> FoundTask<'l> {
    pub fn first_line(&self) -> &'l PlanLine<'l> {
        &self.lines[0]
    }
}

/// The line at `start`, and those that follow until `ends` says so.
fn block<'l>(
    lines: &'l [PlanLine<'l>],
    start: usize,
    ends: impl Fn(&PlanLine) -> bool,
) -> &'l [PlanLine<'l>] {
    let following = lines[start + 1..]
        .iter()
        .take_while(|line| !ends(line))
        .count();
    &lines[start..=start + following]
}

fn under_headings<'l>(lines: &'l [PlanLine<'l>], pattern: &Regex) -> Vec<FoundTask<'l>> {
    // The first heading is the plan's title, if it is the only one of the first level.
    let first_heading = lines.iter().position(|line| line.level > 0);
    let has_one_top_heading = lines.iter().filter(|line| line.level == 1).count() == 1;
    let title = first_heading.filter(|&index| has_one_top_heading && lines[index].level == 1);

    let mut found = Vec::new();
    let mut covered = 0;
    for (index, heading) in lines.iter().enumerate() {
        if heading.level == 0 || index < covered || Some(index) == title {
            continue;
        }
        let Some(parts) = pattern.captures(heading.text) else {
            continue;
        };
        let Some(id) = parts.name("id").or(parts.name("number")) else {
            continue;
        };

        let section = block(lines, index, |line| {
            (1..=heading.level).contains(&line.level)
        });
        covered = index + section.len();
        found.push(FoundTask {
            id: id.as_str().to_owned(),
            title: parts["title"].to_owned(),
            lines: section,
            is_parallel: false,
            phase: 0,
        });
    }
    found
}

/// What an indented item is, if it has an id.
#[derive(Clone, Copy, PartialEq)]
enum IndentedItem {
    Task,
    PartOfATask,
}

fn as_items<'l>(
    lines: &'l [PlanLine<'l>],
    pattern: &Regex,
    indented: IndentedItem,
) -> Vec<FoundTask<'l>> {
    let is_item = |line: &PlanLine| {
        line.checkbox.is_some_and(|checkbox| {
            checkbox.indent < 2 || (indented == IndentedItem::Task && pattern.is_match(line.text))
        })
    };
    let ends_a_task = |line: &PlanLine| {
        line.level > 0
            || is_item(line)
            || line.text == "---"
            || line.text.starts_with("**Checkpoint")
    };

    let mut found = Vec::new();
    let mut phase = 0;
    for (index, line) in lines.iter().enumerate() {
        if matches!(line.level, 1 | 2) {
            phase += 1;
        }
        if !is_item(line) {
            continue;
        }
        let Some(parts) = pattern.captures(line.text) else {
            continue;
        };

        let title = &parts["title"];
        found.push(FoundTask {
            id: parts["id"]
                .trim_end_matches(['.', ')'])
                .replacen('t', "T", 1),
            title: title
                .trim_start_matches("[P]")
                .trim_start_matches("(P)")
                .trim()
                .to_owned(),
            lines: block(lines, index, ends_a_task),
            is_parallel: line.text.contains("[P]") || title.contains("(P)"),
            phase,
        });
    }
    found
}

/// Numbered sections whose checkboxes have no ids of their own.
fn as_groups<'l>(lines: &'l [PlanLine<'l>]) -> Vec<FoundTask<'l>> {
    let mut groups = under_headings(lines, &GROUP);
    groups.retain(|group| group.lines.iter().any(|line| line.checkbox.is_some()));
    groups
}

/// The tasks of the first form that has any.
pub fn find<'l>(lines: &'l [PlanLine<'l>]) -> Vec<FoundTask<'l>> {
    let forms = [
        under_headings(lines, &NAMED),
        as_items(lines, &SPEC_KIT, IndentedItem::Task),
        as_items(lines, &NUMBERED, IndentedItem::PartOfATask),
        as_groups(lines),
    ];
    forms
        .into_iter()
        .find(|tasks| !tasks.is_empty())
        .unwrap_or_default()
}
