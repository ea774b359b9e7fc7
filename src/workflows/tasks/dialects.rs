//! Reads the tasks of the plans that people already have, with no model: stages, Superpowers, Spec Kit, Kiro and OpenSpec.

use crate::doc::label;
use crate::flow::cycle;
use crate::text::{self, Span};
use regex::Regex;
use std::collections::HashMap;
use std::sync::LazyLock;

const MOST_TASKS: usize = 1000;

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

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the patterns are constants, and tested")
}

static NAMED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^\W*(stage|task)\s+([0-9]+(?:\.[0-9]+)*[a-z]?)\b[\s*:.)—–-]*(.*)"));
static GROUP: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^\W*(?:phase\s+([0-9]+[a-z]?)\b|([0-9]+)[.)])[\s*:.—–-]*(.*)"));
static SPEC_KIT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\**(T[0-9]+[a-z]?)\b[*:]*\s*(.*)"));
static NUMBERED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\**([0-9]+(?:\.[0-9]+)+|[0-9]+\.)\.?\**\s+(.*)"));
static DEPENDS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i:depends? on):?((?:[\s,]|and|T[0-9]+[a-z]?|[–/-]T?[0-9]+)+)"));
static ID_RANGE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(T?[0-9]+(?:\.[0-9]+)*[a-z]?)(?:\s?[–-]\s?(T?[0-9]+))?"));
static ASIDE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\([^)]*\)"));

const DONE_MARK: &str = "✅";

/// A line outside fences: a heading with its level, a checkbox with its indent, or anything else.
struct Line<'t> {
    span: Span,
    level: usize,
    tick: Option<(bool, usize)>,
    text: &'t str,
}

/// Plans nest fences of one length, which Markdown does not allow: a fence with a language opens, and a bare one closes.
fn lines(source: &str) -> Vec<Line<'_>> {
    let (mut lines, mut fences, mut at, mut in_comment): (Vec<Line>, Vec<&str>, usize, bool) = Default::default();
    for raw in source.split_inclusive('\n') {
        let (span, text) = (at..at + raw.trim_end().len(), raw.trim_start_matches('\u{feff}').trim());
        at += raw.len();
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
                .filter(|level| text[*level..].starts_with(char::is_whitespace))
                .unwrap_or(0);
            let ticked = label::after_marker(text)
                .and_then(|item| item.strip_prefix('[')?.split_once(']'))
                .filter(|(mark, _)| matches!(*mark, " " | "" | "x" | "X" | "-" | "~" | "\u{a0}"));
            let tick = ticked.map(|(mark, _)| (mark.eq_ignore_ascii_case("x"), raw.len() - raw.trim_start().len()));
            lines.push(Line {
                span,
                level,
                tick,
                text: ticked
                    .map_or(&text[level..], |(_, rest)| {
                        rest.strip_prefix('*').filter(|rest| rest.starts_with(' ')).unwrap_or(rest)
                    })
                    .trim(),
            });
        }
    }
    lines
}

/// A task as found: its lines, whether it may run beside its neighbours, and the heading that it stands under.
struct Found<'l> {
    id: String,
    title: String,
    lines: &'l [Line<'l>],
    parallel: bool,
    phase: usize,
}

fn under_headings<'l>(lines: &'l [Line<'l>], name: impl Fn(&str) -> Option<(String, String)>) -> Vec<Found<'l>> {
    let (mut found, mut covered) = (Vec::new(), 0);
    for (at, line) in lines.iter().enumerate().filter(|(_, line)| line.level >= 2) {
        let Some((id, title)) = name(line.text).filter(|_| at >= covered) else { continue };
        covered =
            at + 1 + lines[at + 1..].iter().take_while(|other| other.level == 0 || other.level > line.level).count();
        found.push(Found { id, title, lines: &lines[at..covered], parallel: false, phase: 0 });
    }
    found
}

fn as_items<'l>(lines: &'l [Line<'l>], pattern: &Regex) -> Vec<Found<'l>> {
    let mut found = Vec::new();
    let mut phase = 0;
    for (at, line) in lines.iter().enumerate() {
        phase += usize::from(matches!(line.level, 1 | 2));
        let Some(parts) = pattern.captures(line.text).filter(|_| line.tick.is_some_and(|(_, indent)| indent < 2))
        else {
            continue;
        };
        let ends = |other: &Line| {
            other.level > 0
                || other.tick.is_some_and(|(_, indent)| indent < 2)
                || other.text == "---"
                || other.text.starts_with("**Checkpoint")
        };
        let title = parts[2].trim_start_matches("[P]").trim_start_matches("(P)").trim().to_owned();
        let parallel = parts[2].contains("[P]") || parts[2].contains("(P)");
        found.push(Found {
            id: parts[1].trim_end_matches('.').to_owned(),
            title,
            lines: &lines[at..=at + lines[at + 1..].iter().take_while(|other| !ends(other)).count()],
            parallel,
            phase,
        });
    }
    found
}

/// The ids in a list such as "Stages 1, 3" or "T002–T007", ranges spelt out.
fn ids(list: &str) -> Vec<String> {
    let spell = |found: regex::Captures| {
        let (prefix, first) = found[1].split_at(usize::from(found[1].starts_with('T')));
        match (
            first.parse::<usize>(),
            found.get(2).and_then(|last| last.as_str().trim_start_matches('T').parse::<usize>().ok()),
        ) {
            (Ok(from), Some(to)) if from < to => (from..=to)
                .take(MOST_TASKS)
                .map(|number| format!("{prefix}{number:0width$}", width = first.len()))
                .collect(),
            _ => vec![found[1].to_owned()],
        }
    };
    ID_RANGE.captures_iter(list).flat_map(spell).collect()
}

/// What a task says that it depends on, and whether that replaces the order of the document.
fn stated(task: &Found) -> (Vec<String>, bool) {
    let is_label = |label: &str| matches!(label, "dependson" | "dependencies" | "depends");
    match task
        .lines
        .iter()
        .skip(1)
        .find_map(|line| label::split(line.text).filter(|(label, _)| is_label(label)))
        .filter(|_| task.lines[0].level > 0)
    {
        Some((_, list)) => (ids(ASIDE.replace_all(list, "").split(['—', ';']).next().unwrap_or("")), true),
        None => (
            task.lines
                .iter()
                .flat_map(|line| DEPENDS.captures_iter(line.text))
                .flat_map(|found| ids(&found[1]))
                .filter(|id| id.starts_with('T'))
                .collect(),
            false,
        ),
    }
}

pub fn parse(source: &str) -> Plan {
    let lines = lines(source);
    let named = |text: &str| NAMED.captures(text).map(|parts| (parts[2].to_owned(), parts[3].to_owned()));
    let group = |text: &str| {
        GROUP
            .captures(text)
            .and_then(|parts| Some((parts.get(1).or(parts.get(2))?.as_str().to_owned(), parts[3].to_owned())))
    };
    let mut groups = under_headings(&lines, group);
    groups.retain(|group| group.lines.iter().any(|line| line.tick.is_some()));
    let dialects = [as_items(&lines, &SPEC_KIT), under_headings(&lines, named), as_items(&lines, &NUMBERED), groups];
    let found = dialects.into_iter().find(|found| !found.is_empty()).unwrap_or_default();
    let mut plan = Plan::default();
    if let Some(extra) = found.get(MOST_TASKS) {
        plan.faults.push((extra.lines[0].span.clone(), format!("A plan can have {MOST_TASKS} tasks. Split this one.")));
        return plan;
    }
    let mut index: HashMap<&str, usize> = HashMap::new();
    for (at, task) in found.iter().enumerate() {
        if *index.entry(&task.id).or_insert(at) != at {
            plan.faults.push((
                task.lines[0].span.clone(),
                format!("There is a task {} above already. Give this one another id.", task.id),
            ));
        }
    }
    // What has to be finished before the current run of side-by-side tasks, and that run.
    let (mut behind, mut beside): (Vec<usize>, Vec<usize>) = Default::default();
    for (at, task) in found.iter().enumerate() {
        if !beside.is_empty() && (!task.parallel || !found[at - 1].parallel || found[at - 1].phase != task.phase) {
            behind = std::mem::take(&mut beside);
        }
        beside.push(at);
        let (line, (named, replaces)) = (task.lines[0].span.clone(), stated(task));
        let mut depends_on = if replaces { Vec::new() } else { behind.clone() };
        for id in named {
            match index.get(id.as_str()) {
                Some(other) => depends_on.push(*other),
                None => plan
                    .faults
                    .push((line.clone(), format!("Task {} depends on {id}, and there is no such task.", task.id))),
            }
        }
        depends_on.sort_unstable();
        depends_on.dedup();
        let mut ticks = task.lines.iter().filter_map(|line| line.tick).map(|(ticked, _)| ticked).peekable();
        let done = task.lines[0].tick.map_or_else(
            || task.lines[0].text.contains(DONE_MARK) || (ticks.peek().is_some() && ticks.all(|ticked| ticked)),
            |(ticked, _)| ticked,
        );
        let end = lines.partition_point(|other| other.span.start <= task.lines[task.lines.len() - 1].span.start);
        let span = line.start
            ..line.start
                + source[line.start..lines.get(end).map_or(source.len(), |next| next.span.start)].trim_end().len();
        plan.tasks.push(Listed {
            id: task.id.clone(),
            title: text::headline(task.title.trim_end_matches(DONE_MARK), 200),
            line,
            span,
            done,
            depends_on,
        });
    }
    if let Some(circle) = cycle(&plan.tasks.iter().map(|task| task.depends_on.clone()).collect::<Vec<_>>()) {
        let chain: Vec<&str> = circle.iter().chain(&circle[..1]).map(|task| plan.tasks[*task].id.as_str()).collect();
        plan.faults.push((
            plan.tasks[circle[0]].line.clone(),
            format!("These tasks wait for each other: {}. Remove one dependency, or reorder them.", chain.join(" → ")),
        ));
    }
    plan
}

/// A task's text with its boxes ticked, or with none ticked. One without boxes gets a mark on its heading.
pub fn ticked(task: &str, done: bool) -> String {
    let mut text = task.replacen(&format!(" {DONE_MARK}"), "", 1);
    let all = lines(&text);
    let (heading, boxes): (usize, Vec<Span>) = (
        all.first().map_or(0, |line| line.span.end),
        all.iter().filter(|line| line.tick.is_some()).map(|line| line.span.clone()).collect(),
    );
    for line in boxes.iter().rev() {
        let (open, close) = (text[line.clone()].find('[').unwrap_or(0), text[line.clone()].find(']').unwrap_or(0));
        text.replace_range(line.start + open + 1..line.start + close, if done { "x" } else { " " });
    }
    if done && boxes.is_empty() {
        text.insert_str(heading, &format!(" {DONE_MARK}"));
    }
    text
}
