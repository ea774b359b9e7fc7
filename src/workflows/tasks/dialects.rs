//! Reads the tasks of the plans that people already have, with no model: stages, Superpowers, Spec Kit, Kiro and OpenSpec.

use super::dependencies::{Stated, plain, stated};
use crate::doc::label;
use crate::flow::cycle;
use crate::text::{self, Span, pattern};
use regex::Regex;
use std::collections::HashMap;
use std::sync::LazyLock;

pub(super) const MOST_TASKS: usize = 1000;

#[derive(Clone, Debug, Default)]
pub struct Listed {
    pub id: String,
    pub title: String,
    pub line: Span,
    /// The task with all that belongs to it.
    pub span: Span,
    pub done: bool,
    pub depends_on: Vec<usize>,
}

#[derive(Default)]
pub struct Plan {
    pub tasks: Vec<Listed>,
    pub faults: Vec<(Span, String)>,
}

pub(super) static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)^\W*(stage|task)\s+#?([0-9]+(?:\.[0-9]+)*[a-z]?)\b[\s*:.)—–-]*(.*)")
});
static GROUP: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^\W*(?:phase\s+([0-9]+[a-z]?)\b|([0-9]+)[.)])[\s*:.—–-]*(.*)"));
static SPEC_KIT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:\[\w+\] )*\**([Tt][0-9]+[a-z]?)\b[*:]*\s*(.*)"));
static NUMBERED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\**([0-9]+(?:\.[0-9]+)+|[0-9]+[.)])\.?\**\s+(.*)"));

const DONE_MARK: &str = "✅";

/// A line outside fences: a heading with its level, a checkbox with its indent, or anything else.
pub(super) struct Line<'t> {
    span: Span,
    pub level: usize,
    pub tick: Option<(bool, usize)>,
    pub text: &'t str,
}

/// Plans nest fences of one length, which Markdown does not allow: a fence with a language opens, and a bare one closes.
/// Also returns the line of a fence or comment that is never closed.
fn lines(source: &str) -> (Vec<Line<'_>>, Option<Span>) {
    let (mut lines, mut fences, mut at, mut in_comment): (Vec<Line>, Vec<&str>, usize, bool) =
        Default::default();
    let mut opened = 0..0;
    for raw in source.split_inclusive('\n') {
        let (span, text) = (
            at..at + raw.trim_end().len(),
            raw.trim_start_matches('\u{feff}').trim(),
        );
        at += raw.len();
        if fences.is_empty() && !in_comment {
            opened = span.clone();
        }
        let mark = &text[..text.len() - text.trim_start_matches(['`', '~']).len()];
        if mark.len() >= 3 && !text[mark.len()..].contains('`') {
            match fences.last() {
                Some(open) if !mark.starts_with(open) => {}
                Some(_) if mark == text => drop(fences.pop()),
                _ => fences.push(mark),
            }
        } else if fences.is_empty() && (in_comment || text.starts_with("<!--")) {
            in_comment = !text.contains("-->");
        } else if fences.is_empty() {
            let level = Some(text.len() - text.trim_start_matches('#').len())
                .filter(|level| *level > 1 || text[*level..].starts_with(char::is_whitespace))
                .unwrap_or(0);
            let ticked = label::after_marker(text)
                .or(text.strip_prefix('-'))
                .and_then(|item| item.strip_prefix('[')?.split_once(']'))
                .filter(|(mark, _)| matches!(mark.trim(), "" | "x" | "X" | "✓" | "✔" | "-" | "~"));
            let tick = ticked.map(|(mark, _)| {
                (
                    !matches!(mark.trim(), "" | "-" | "~"),
                    raw.len() - raw.trim_start().len(),
                )
            });
            lines.push(Line {
                span,
                level,
                tick,
                text: ticked
                    .map_or(&text[level..], |(_, rest)| {
                        rest.strip_prefix('*')
                            .filter(|rest| rest.starts_with(' '))
                            .unwrap_or(rest)
                    })
                    .trim(),
            });
        }
    }
    (lines, (in_comment || !fences.is_empty()).then_some(opened))
}

/// A task as found: its lines, whether it may run beside its neighbours, and the heading that it stands under.
struct Found<'l> {
    id: String,
    title: String,
    lines: &'l [Line<'l>],
    parallel: bool,
    phase: usize,
}

fn under_headings<'l>(
    lines: &'l [Line<'l>],
    name: impl Fn(&str) -> Option<(String, String)>,
) -> Vec<Found<'l>> {
    let (mut found, mut covered) = (Vec::new(), 0);
    // A heading of the first level is the title, unless there are several.
    let highest = if lines.iter().filter(|line| line.level == 1).count() > 1 {
        1
    } else {
        2
    };
    for (at, line) in lines.iter().enumerate().filter(|(at, line)| {
        line.level >= highest
            || (line.level == 1 && lines[..*at].iter().any(|above| above.level > 0))
    }) {
        let Some((id, title)) = name(line.text).filter(|_| at >= covered) else {
            continue;
        };
        covered = at
            + 1
            + lines[at + 1..]
                .iter()
                .take_while(|other| other.level == 0 || other.level > line.level)
                .count();
        found.push(Found {
            id,
            title,
            lines: &lines[at..covered],
            parallel: false,
            phase: 0,
        });
    }
    found
}

/// An item that is indented further is a part of a task, unless it has an id and `nested` ones count.
fn as_items<'l>(lines: &'l [Line<'l>], pattern: &Regex, nested: bool) -> Vec<Found<'l>> {
    let mut found = Vec::new();
    let is_item = |line: &Line| {
        line.tick
            .is_some_and(|(_, indent)| indent < 2 || (nested && pattern.is_match(line.text)))
    };
    let mut phase = 0;
    for (at, line) in lines.iter().enumerate() {
        phase += usize::from(matches!(line.level, 1 | 2));
        let Some(parts) = pattern.captures(line.text).filter(|_| is_item(line)) else {
            continue;
        };
        let ends = |other: &Line| {
            other.level > 0
                || is_item(other)
                || other.text == "---"
                || other.text.starts_with("**Checkpoint")
        };
        let title = parts[2]
            .trim_start_matches("[P]")
            .trim_start_matches("(P)")
            .trim()
            .to_owned();
        let parallel = line.text.contains("[P]") || parts[2].contains("(P)");
        found.push(Found {
            id: parts[1].trim_end_matches(['.', ')']).replacen('t', "T", 1),
            title,
            lines: &lines[at..=at
                + lines[at + 1..]
                    .iter()
                    .take_while(|other| !ends(other))
                    .count()],
            parallel,
            phase,
        });
    }
    found
}

/// The mark at either end of a heading, or before a word such as "done". Elsewhere it is part of the title.
fn is_marked_done(heading: &str) -> bool {
    let is_verdict =
        |rest: &str| ["", "done", "complete", "completed"].contains(&text::key(rest).as_str());
    heading
        .rsplit_once(DONE_MARK)
        .is_some_and(|(before, after)| before.is_empty() || is_verdict(after))
}

pub fn parse(source: &str) -> Plan {
    let (lines, unclosed) = lines(source);
    let named = |text: &str| {
        NAMED
            .captures(text)
            .map(|parts| (parts[2].to_owned(), parts[3].to_owned()))
    };
    let group = |text: &str| {
        GROUP.captures(text).and_then(|parts| {
            Some((
                parts.get(1).or(parts.get(2))?.as_str().to_owned(),
                parts[3].to_owned(),
            ))
        })
    };
    let mut groups = under_headings(&lines, group);
    groups.retain(|group| group.lines.iter().any(|line| line.tick.is_some()));
    let dialects = [
        under_headings(&lines, named),
        as_items(&lines, &SPEC_KIT, true),
        as_items(&lines, &NUMBERED, false),
        groups,
    ];
    let found = dialects
        .into_iter()
        .find(|found| !found.is_empty())
        .unwrap_or_default();
    let mut plan = Plan::default();
    plan.faults.extend(unclosed.map(|line| {
        (
            line,
            "This is never closed, so no task below it can be seen. Close it.".to_owned(),
        )
    }));
    if let Some(extra) = found.get(MOST_TASKS) {
        plan.faults.push((
            extra.lines[0].span.clone(),
            format!("A plan can have {MOST_TASKS} tasks. Split this one."),
        ));
        return plan;
    }
    let mut index: HashMap<&str, usize> = HashMap::new();
    for (at, task) in found.iter().enumerate() {
        if *index.entry(plain(&task.id)).or_insert(at) != at {
            plan.faults.push((
                task.lines[0].span.clone(),
                format!(
                    "There is a task {} above already. Give this one another id.",
                    task.id
                ),
            ));
        }
    }
    // What has to be finished before the current run of side-by-side tasks, and that run.
    let (mut behind, mut beside): (Vec<usize>, Vec<usize>) = Default::default();
    for (at, task) in found.iter().enumerate() {
        if !beside.is_empty()
            && (!task.parallel || !found[at - 1].parallel || found[at - 1].phase != task.phase)
        {
            behind = std::mem::take(&mut beside);
        }
        beside.push(at);
        let line = task.lines[0].span.clone();
        let (mut depends_on, named) = match stated(task.lines) {
            Stated::Only(named) => (Vec::new(), named),
            Stated::Also(named) => (behind.clone(), named),
            Stated::Vaguely => ((0..at).collect(), Vec::new()),
        };
        depends_on.extend(named.iter().filter_map(|id| index.get(plain(id))));
        let unknown = named.iter().find(|id| !index.contains_key(plain(id)));
        plan.faults.extend(unknown.map(|id| {
            (
                line.clone(),
                format!(
                    "Task {} depends on {id}, and there is no such task.",
                    task.id
                ),
            )
        }));
        depends_on.sort_unstable();
        depends_on.dedup();
        let mut ticks = task
            .lines
            .iter()
            .filter_map(|line| line.tick)
            .map(|(ticked, _)| ticked)
            .peekable();
        let done = task.lines[0].tick.map_or_else(
            || {
                is_marked_done(task.lines[0].text)
                    || (ticks.peek().is_some() && ticks.all(|ticked| ticked))
            },
            |(ticked, _)| ticked,
        );
        let end = lines.partition_point(|other| {
            other.span.start <= task.lines[task.lines.len() - 1].span.start
        });
        let stray = lines.get(end).filter(|next| {
            next.tick.is_some()
                && found
                    .get(at + 1)
                    .is_none_or(|other| other.lines[0].span != next.span)
        });
        plan.faults.extend(stray.map(|next| {
            (
                next.span.clone(),
                format!("This item has no id like {}, so it would be left out. Give it one, or indent it.", task.id),
            )
        }));
        let span = line.start
            ..line.start
                + source[line.start..lines.get(end).map_or(source.len(), |next| next.span.start)]
                    .trim_end()
                    .len();
        plan.tasks.push(Listed {
            id: task.id.clone(),
            title: text::headline(task.title.trim_end_matches(DONE_MARK), 200),
            line,
            span,
            done,
            depends_on,
        });
    }
    if let Some(circle) = cycle(
        &plan
            .tasks
            .iter()
            .map(|task| task.depends_on.clone())
            .collect::<Vec<_>>(),
    ) {
        let chain: Vec<&str> = circle
            .iter()
            .chain(&circle[..1])
            .map(|task| plan.tasks[*task].id.as_str())
            .collect();
        plan.faults.push((
            plan.tasks[circle[0]].line.clone(),
            format!(
                "These tasks wait for each other: {}. Remove one dependency, or reorder them.",
                chain.join(" → ")
            ),
        ));
    }
    plan
}

/// A task's text with its boxes ticked, or with none ticked. One without boxes gets a mark on its heading.
pub fn ticked(task: &str, done: bool) -> String {
    let mut text = task.replacen(&format!(" {DONE_MARK}"), "", 1);
    let all = lines(&text).0;
    let (heading, boxes): (usize, Vec<Span>) = (
        all.first().map_or(0, |line| line.span.end),
        all.iter()
            .filter(|line| line.tick.is_some())
            .map(|line| line.span.clone())
            .collect(),
    );
    for line in boxes.iter().rev() {
        let (open, close) = (
            text[line.clone()].find('[').unwrap_or(0),
            text[line.clone()].find(']').unwrap_or(0),
        );
        text.replace_range(
            line.start + open + 1..line.start + close,
            if done { "x" } else { " " },
        );
    }
    if done && boxes.is_empty() {
        text.insert_str(heading, &format!(" {DONE_MARK}"));
    }
    text
}
