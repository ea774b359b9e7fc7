//! The contract: what "done" means. Roles give it as data, and the user reads and edits it as Markdown.

use crate::doc::{Doc, label, render};
use crate::proof::citation;
use crate::text::{self, Span};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const GROUNDING: &str = "Grounding";
const CRITERIA: &str = "Criteria";
pub const SECTIONS: [&str; 6] = [
    GROUNDING,
    "Residual risks",
    CRITERIA,
    "Disputes",
    "Workstreams",
    "Artifact",
];

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Existence {
    Exists,
    New,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Ground {
    /// A store, path, variable or dependency, as the code spells it.
    pub name: String,
    pub status: Existence,
    /// For EXISTS, the `path:line` at which the name stands. For NEW, why it is needed.
    pub evidence: String,
    /// Whether it keeps data beyond one run of the program.
    #[serde(default)]
    pub persistent: bool,
    #[serde(skip)]
    #[schemars(skip)]
    pub span: Span,
}

impl Ground {
    /// Why an EXISTS is not true, if it is not. The name may stand a few lines off, or be the file's own.
    pub fn fault(&self, read: &dyn Fn(&str) -> Option<String>) -> Option<String> {
        let holds = |cited: &citation::Citation| {
            let near = |source: String| {
                source.lines().count() >= cited.line
                    && (cited.path.ends_with(&self.name)
                        || source
                            .lines()
                            .skip(cited.line.saturating_sub(4))
                            .take(7)
                            .any(|line| line.contains(&self.name)))
            };
            read(cited.path).is_some_and(near)
        };
        (self.status == Existence::Exists
            && (self.name.is_empty() || !citation::citations(&self.evidence).iter().any(holds)))
        .then(|| {
            format!(
                "`{}` is called EXISTS, but does not stand at {}. Give the true `path:line`, or call it NEW.",
                self.name, self.evidence
            )
        })
    }

    /// A model's word is not relied on: a name that sounds like a store counts as one.
    pub fn is_new_store(&self) -> bool {
        let words = format!("{} {}", self.name, self.evidence).to_lowercase();
        let sounds_like_one = words.split(|c: char| !c.is_alphanumeric()).any(|word| {
            [
                "table",
                "database",
                "db",
                "sqlite",
                "bucket",
                "store",
                "collection",
                "localstorage",
            ]
            .contains(&word)
        });
        self.status == Existence::New && (self.persistent || sounds_like_one)
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Criterion {
    /// C1, C2 and so on.
    pub id: String,
    /// The issue's label as you were given it, or "integration".
    pub issue: String,
    /// One thing that can be observed from outside.
    pub criterion: String,
    /// A concrete input, and the exact outcome.
    pub example: String,
    pub verify_how: String,
    #[serde(skip)]
    #[schemars(skip)]
    pub span: Span,
}

impl Criterion {
    pub fn render(&self) -> String {
        let line = render::inline;
        format!(
            "### {} ({})\n{}\n- Example: {}\n- Verify: {}",
            line(&self.id),
            line(&self.issue),
            line(&self.criterion),
            line(&self.example),
            line(&self.verify_how)
        )
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Workstream {
    pub title: String,
    /// The ids of its criteria.
    pub criteria: Vec<String>,
    /// True if it needs the code of the workstreams before it.
    #[serde(default)]
    pub after_previous: bool,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Contract {
    pub grounding: Vec<Ground>,
    #[serde(default)]
    pub residual_risks: Vec<String>,
    pub criteria: Vec<Criterion>,
    #[serde(default)]
    pub workstreams: Vec<Workstream>,
    /// The command that starts the artifact, as your instructions describe for the surface.
    pub entry: String,
    /// A command that has to run before it, if any.
    #[serde(default)]
    pub build: String,
}

impl Contract {
    /// Changes with anything that a verdict rests on.
    pub fn version(&self) -> String {
        text::digest(
            self.criteria
                .iter()
                .map(Criterion::render)
                .chain([self.entry.clone(), self.build.clone()]),
        )[..8]
            .to_owned()
    }

    pub fn sections(&self, disputes: &[String]) -> Vec<(&'static str, String)> {
        let mut grounding: Vec<&Ground> = self.grounding.iter().collect();
        grounding.sort_by_key(|ground| ground.status == Existence::Exists);
        let ground = |it: &Ground| {
            let status = if it.status == Existence::Exists {
                "EXISTS"
            } else if it.is_new_store() {
                "NEW, persistent"
            } else {
                "NEW"
            };
            format!(
                "- {status}: {} — {}",
                render::code(&it.name),
                render::inline(&it.evidence)
            )
        };
        let stream = |it: &Workstream| {
            format!(
                "{}{} — {}",
                it.title,
                if it.after_previous {
                    " (after the previous)"
                } else {
                    ""
                },
                it.criteria.join(", ")
            )
        };
        let commands = [("Entry", &self.entry), ("Build", &self.build)]
            .into_iter()
            .filter(|(_, command)| !command.is_empty());
        let bodies = [
            render::or_none(grounding.into_iter().map(ground).collect()),
            render::bullets(&self.residual_risks),
            self.criteria
                .iter()
                .map(Criterion::render)
                .collect::<Vec<_>>()
                .join("\n\n"),
            render::bullets(disputes),
            render::bullets(self.workstreams.iter().map(stream)),
            render::or_none(
                commands
                    .map(|(label, command)| format!("- {label}: {}", render::code(command)))
                    .collect(),
            ),
        ];
        SECTIONS.into_iter().zip(bodies).collect()
    }

    /// Reads the Markdown back, or says which line cannot be understood and why.
    pub fn parse(doc: &Doc) -> Result<Self, (Span, String)> {
        let items = |title: &str| {
            doc.section(title)
                .map(|section| section.items())
                .unwrap_or_default()
                .into_iter()
                .map(|item| (doc.words(item.span.clone()), item.span))
        };
        let field = |title: &str, name: &str| {
            items(title)
                .find_map(|(words, _)| Some(label::code(label::value(&words, name)?).to_owned()))
                .unwrap_or_default()
        };
        let mut contract = Self {
            entry: field("Artifact", "entry"),
            build: field("Artifact", "build"),
            ..Self::default()
        };
        for (words, span) in items(GROUNDING) {
            let (status, rest) = label::split(&words)
                .filter(|(status, _)| status == "exists" || status.starts_with("new"))
                .ok_or((
                    span.clone(),
                    "Start this line with EXISTS: or NEW:.".to_owned(),
                ))?;
            let (name, evidence) = rest
                .split_once(" — ")
                .or(rest.split_once(" - "))
                .unwrap_or((rest, ""));
            let (persistent, status) = (
                status.contains("persistent"),
                if status == "exists" {
                    Existence::Exists
                } else {
                    Existence::New
                },
            );
            contract.grounding.push(Ground {
                name: label::code(name).to_owned(),
                status,
                evidence: evidence.to_owned(),
                persistent,
                span,
            });
        }
        for section in doc
            .section(CRITERIA)
            .into_iter()
            .flat_map(|criteria| criteria.descendants())
        {
            let (id, issue) = section
                .title()
                .split_once(' ')
                .unwrap_or((section.title(), ""));
            let part = |name: &str| {
                section
                    .items()
                    .into_iter()
                    .find_map(|item| Some(label::value(&doc.words(item.span), name)?.to_owned()))
                    .unwrap_or_default()
            };
            let criterion = text::one_line(section.prose().split("\n- ").next().unwrap_or(""));
            if contract.criteria.iter().any(|other| other.id == id) || part("example").is_empty() {
                return Err((
                    section.line(),
                    "A criterion needs an id of its own, and a line `- Example: …`.".to_owned(),
                ));
            }
            contract.criteria.push(Criterion {
                id: id.to_owned(),
                issue: issue.trim_matches(['(', ')']).to_owned(),
                criterion,
                example: part("example"),
                verify_how: part("verify"),
                span: section.line(),
            });
        }
        for (words, _) in items("Workstreams") {
            let (title, ids) = words
                .rsplit_once(" — ")
                .or(words.rsplit_once(" - "))
                .unwrap_or((&words, ""));
            let (after_previous, title) = (
                title.ends_with("(after the previous)"),
                title.trim_end_matches(" (after the previous)").to_owned(),
            );
            contract.workstreams.push(Workstream {
                title,
                criteria: ids.split(',').map(|id| id.trim().to_owned()).collect(),
                after_previous,
            });
        }
        let title = doc.sections().next().map_or(0..0, |title| title.line());
        if contract.criteria.is_empty() || contract.entry.is_empty() {
            Err((
                title,
                "A contract needs criteria, and an `Entry:` command under `## Artifact`."
                    .to_owned(),
            ))
        } else {
            Ok(contract)
        }
    }
}
