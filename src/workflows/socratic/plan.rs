//! The options and the full plan: reading them from the plan file, and writing a role's result into it.

use super::roles::{Ideation, Planned};
use crate::doc::{Doc, Section, label, render};
use crate::flow::Commands;
use crate::text::{self, Span};

pub const OPTIONS: &str = "Options";
pub const RECOMMENDATION: &str = "Recommendation";
pub const DEFERRED: &str = "Deferred to the plan";
pub const PLAN: &str = "Selected plan";
pub const BEHAVIORS: &str = "Testable behaviors";
const SEAMS: &str = "Test seams";
pub const FILES: &str = "Files";
pub const SECTIONS: [&str; 4] = [OPTIONS, RECOMMENDATION, DEFERRED, PLAN];

/// The number in a heading such as "Option 2 — Sweep", given its key.
pub fn option_number(key: &str) -> Option<usize> {
    key.strip_prefix("option")?
        .chars()
        .next()?
        .to_digit(10)
        .map(|digit| digit as usize)
}

pub struct Choice<'d> {
    pub number: usize,
    pub title: &'d str,
    pub section: Section<'d>,
}

pub fn options(plan: &Doc) -> Vec<Choice<'_>> {
    let choice = |section: Section<'_>| {
        option_number(section.key()).and(label::number_after("option", section.title()))
    };
    let sections = plan
        .section(OPTIONS)
        .into_iter()
        .flat_map(|options| options.descendants());
    sections
        .filter_map(|section| {
            let title = label::split(section.title())
                .map_or("", |(_, title)| title)
                .trim_end_matches('*');
            Some(Choice {
                number: choice(section)?,
                title,
                section,
            })
        })
        .collect()
}

pub fn recommended(plan: &Doc) -> Option<usize> {
    label::number_after("option", &plan.section_prose(RECOMMENDATION))
}

/// The items of a list in the full plan.
pub fn listed(plan: &Doc, title: &str) -> Vec<Span> {
    plan.section(PLAN)
        .and_then(|selected| selected.child(title))
        .map(|list| list.items())
        .unwrap_or_default()
        .into_iter()
        .map(|item| item.span)
        .collect()
}

pub fn behaviors(plan: &Doc) -> Vec<String> {
    listed(plan, BEHAVIORS)
        .into_iter()
        .map(|span| text::visible(&plan.words(span)).into_owned())
        .collect()
}

/// Where the plan lists a behaviour.
pub fn line_of(plan: &Doc, behavior: &str) -> Option<Span> {
    listed(plan, BEHAVIORS)
        .into_iter()
        .find(|span| text::visible(&plan.words(span.clone())) == behavior)
}

/// The files that the plan names. A plan from the skill has no list, and names them in its prose.
pub fn files(plan: &Doc) -> Vec<(String, Span)> {
    let Some(selected) = plan.section(PLAN) else {
        return Vec::new();
    };
    if selected.child(FILES).is_some() {
        return listed(plan, FILES)
            .into_iter()
            .map(|span| (label::code(&plan.words(span.clone())).to_owned(), span))
            .collect();
    }
    let spans = plan.text()[selected.body()].split('`').skip(1).step_by(2);
    spans
        .filter(|code| code.contains(['.', '/']) && !code.contains(char::is_whitespace))
        .map(|code| (code.to_owned(), selected.line()))
        .collect()
}

/// The body of each of the three sections of gate 1.
pub fn render_options(ideation: &Ideation) -> [(&'static str, String); 3] {
    let option = |(option, number): (&super::roles::Approach, usize)| {
        format!(
            "### Option {number} — {}\n{}",
            render::inline(&option.title),
            render::block(&option.description)
        )
    };
    [
        (
            OPTIONS,
            ideation
                .options
                .iter()
                .zip(1..)
                .map(option)
                .collect::<Vec<_>>()
                .join("\n\n"),
        ),
        (
            RECOMMENDATION,
            render::block(&format!(
                "Option {} — {}",
                ideation.recommended,
                text::one_line(&ideation.why)
            )),
        ),
        (DEFERRED, render::bullets(&ideation.deferred)),
    ]
}

pub fn render_plan(planned: &Planned, commands: &Commands) -> String {
    let files = render::or_none(
        planned
            .files
            .iter()
            .map(|file| format!("- {}", render::code(file)))
            .collect(),
    );
    let tails = [
        (BEHAVIORS, render::bullets(&planned.behaviors)),
        (SEAMS, render::block(&planned.seams)),
        (FILES, files),
        (Commands::SECTION, commands.render()),
    ];
    tails
        .iter()
        .fold(render::block(&planned.plan), |plan, (title, body)| {
            format!("{plan}\n\n### {title}\n{body}")
        })
}
